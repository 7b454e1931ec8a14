import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, as_dict


class SavedSetting(Base):
    """A setting saved on a page. All are encrypted, since most are or hold a credential."""

    __tablename__ = "options"

    name: Mapped[str] = mapped_column(primary_key=True)
    ciphertext: Mapped[str]


def saved_ciphertexts(session: Session) -> dict[str, str]:
    return as_dict(session.execute(sa.select(SavedSetting.name, SavedSetting.ciphertext)))
