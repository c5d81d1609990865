"""Where the live release is copied to."""

import re
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, field_validator

from yelp_pipeline.settings.section import Section

S3_OPTIONS = ("endpoint_override", "region", "scheme")
# With one of these characters in a password, a part of it would be taken for the host, and shown.
UNAMBIGUOUS_LOGIN = re.compile(r"\w+://([^@/?#\[\]]*@)?[^@]*")


class Export(Section):
    postgres_url: str | None = Field(default=None, repr=False, exclude=True)
    """A database, as `postgresql://USER:PASSWORD@HOST/NAME`. No run or release records it."""
    postgres_schema: str = Field(default="yelp", pattern=r"^[a-z_][a-z0-9_]{0,49}$")
    """The schema of the views that readers query."""
    files_url: str | None = Field(default=None, repr=False, exclude=True)
    """A folder, or `s3://BUCKET/PREFIX`. No run or release records it."""
    grace_seconds: float = Field(default=30, ge=0)
    """How long readers of files get to finish with a copy that an erasure has replaced."""
    wait_seconds: float = Field(default=60, gt=0)
    """How long an export waits for readers' transactions in PostgreSQL before it fails."""

    @property
    def is_on(self) -> bool:
        return bool(self.postgres_url or self.files_url)

    @field_validator("postgres_url")
    @classmethod
    def is_database(cls, url: str | None) -> str | None:
        if url and not url.startswith(("postgresql://", "postgres://")):
            raise ValueError("it must start with postgresql://")
        return url and require_clear_login(url)

    @field_validator("files_url")
    @classmethod
    def is_folder_or_bucket(cls, url: str | None) -> str | None:
        if not url or "://" not in url or url.startswith("file:///"):
            return url
        parts = urlsplit(require_clear_login(url))
        if parts.scheme != "s3" or not re.fullmatch(r"[\w.-]+", parts.netloc.rpartition("@")[2]):
            raise ValueError("it must be a folder's path, or s3://BUCKET/PREFIX")
        if not dict(parse_qsl(parts.query, keep_blank_values=True)).keys() <= set(S3_OPTIONS):
            raise ValueError(f"its options can only be {', '.join(S3_OPTIONS)}")
        return url


def require_clear_login(url: str) -> str:
    if not UNAMBIGUOUS_LOGIN.fullmatch(url):
        raise ValueError("percent-encode any of @ / ? # [ ] in its login, such as %2F for /")
    return url
