from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base


class Lease(Base):
    """The right to do one piece of background work, until it is given back or runs out."""

    __tablename__ = "leases"

    name: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str]
    expires_at: Mapped[datetime]


def delete_leases(session: Session) -> None:
    session.execute(sa.delete(Lease))
