from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.core.store.base import Base


class Lease(Base):
    """The right to do one piece of background work, until it is given back or runs out."""

    __tablename__ = "leases"

    name: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str]
    expires_at: Mapped[datetime]
