from enum import StrEnum


class Action(StrEnum):
    """The kinds of entry in the audit log."""

    SETTING = "setting"
    SECRET = "secret"
    ACCESS = "access"
    INCIDENT = "incident"
    REPLAY = "replay"
    EXPORT = "export"
    DOWNLOAD = "download"
    ERASURE = "erasure"
    RETENTION = "retention"
    BACKUP = "backup"
