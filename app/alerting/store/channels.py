"""Saved notification channels."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.alerting.rules.incidents import Severity
from app.core.store.base import Base


class SavedChannel(Base):
    __tablename__ = "channels"

    # A keyed hash of the URL.
    key: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    # None for a channel from SIGNWATCH_NOTIFY_URLS, whose row holds only its preferences.
    ciphertext: Mapped[str | None]
    minimum: Mapped[Severity]
    wants_test: Mapped[bool]


def saved_channels(session: Session) -> Sequence[SavedChannel]:
    query = sa.select(SavedChannel).order_by(SavedChannel.name)
    return session.scalars(query.execution_options(populate_existing=True)).all()
