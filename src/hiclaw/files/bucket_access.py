"""From settings to a bucket's address and credentials."""

import json
import os
import urllib.request
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from hiclaw.domain.errors import CannotStart
from hiclaw.settings import Settings

DEFAULT_BUCKET = "hiclaw-storage"
# The S3 client reads each of these groups by itself. With none, it would ask the metadata address.
_AWS_IDENTITIES = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)
_ALIBABA_IDENTITY = (
    "ALIBABA_CLOUD_ROLE_ARN",
    "ALIBABA_CLOUD_OIDC_PROVIDER_ARN",
    "ALIBABA_CLOUD_OIDC_TOKEN_FILE",
)


@dataclass(frozen=True, slots=True)
class Access:
    bucket: str
    folder: str
    endpoint: str
    options: dict[str, Any] = field(repr=False)  # for the S3 client

    def __str__(self) -> str:
        return f"{self.bucket}/{self.folder}".rstrip("/") + f" at {self.endpoint}"


def access_for(settings: Settings) -> Access | None:
    """None if bodies stay in the data folder."""
    provider, endpoint = settings.storage_provider, settings.fs_endpoint.rstrip("/")
    named = endpoint or settings.fs_bucket or settings.storage_prefix
    if provider == "local" or not (provider or named):
        return None
    bucket, folder = _bucket_and_folder(settings)
    region = settings.fs_region
    options: dict[str, Any] = {}
    if provider in ("aws", "oss") and not region:
        raise CannotStart(f"HICLAW_STORAGE_PROVIDER={provider} needs HICLAW_FS_REGION.")
    if provider == "oss":
        # OSS takes the bucket only as part of the host's name.
        scheme, _, host = (endpoint or f"https://oss-{region}.aliyuncs.com").partition("://")
        endpoint = f"{scheme}://{bucket}.{host.removeprefix(f'{bucket}.')}"
        options = {"virtual_hosted_style_request": True, "disable_bulk_delete": True}
    elif provider == "aws":
        domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
        endpoint = endpoint or f"https://s3.{region}.{domain}"
    elif not endpoint:
        raise CannotStart(
            "A bucket needs HICLAW_FS_ENDPOINT, or HICLAW_STORAGE_PROVIDER set to aws or oss."
        )
    options |= {"endpoint": endpoint, "region": region or "us-east-1", **_credentials(settings)}
    return Access(bucket, folder, endpoint, options)


def _bucket_and_folder(settings: Settings) -> tuple[str, str]:
    """The prefix is a path as MinIO's client writes it: alias/bucket/folder."""
    if not settings.storage_prefix:
        return settings.fs_bucket or DEFAULT_BUCKET, ""
    _, bucket, *folders = settings.storage_prefix.rstrip("/").split("/")
    if settings.fs_bucket not in ("", bucket) or {".", ".."} & set(folders):
        example = f"hiclaw/{settings.fs_bucket or bucket}/production"
        raise CannotStart(f"HICLAW_STORAGE_PREFIX must be alias/bucket/folder, such as {example}.")
    return bucket, "/".join(folders)


def _credentials(settings: Settings) -> dict[str, Any]:
    key, secret = settings.fs_access_key, settings.fs_secret_key.get_secret_value()
    if bool(key) != bool(secret):
        raise CannotStart("Set both HICLAW_FS_ACCESS_KEY and HICLAW_FS_SECRET_KEY, or neither.")
    if key:
        # As a provider, so that they never mix with a session token in the environment.
        fixed = {"access_key_id": key, "secret_access_key": secret, "expires_at": None}
        return {"credential_provider": lambda: fixed}
    if all(map(os.getenv, _ALIBABA_IDENTITY)):
        return {"credential_provider": _assume_alibaba_role}
    if settings.fs_instance_role or any(all(map(os.getenv, names)) for names in _AWS_IDENTITIES):
        return {}
    raise CannotStart(
        "The bucket has no credentials. Set HICLAW_FS_ACCESS_KEY and HICLAW_FS_SECRET_KEY, or "
        "give the server a workload identity (docs/storage.md)."
    )


def _assume_alibaba_role() -> dict[str, Any]:
    """Trade the Pod's token for keys. The S3 client calls this again before they expire."""
    role, issuer, token_file = (os.environ[name] for name in _ALIBABA_IDENTITY)
    service = os.getenv("ALIBABA_CLOUD_STS_ENDPOINT") or "sts.aliyuncs.com"
    query = {
        "Action": "AssumeRoleWithOIDC",
        "Version": "2015-04-01",
        "Format": "JSON",
        "Timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    form = {
        "RoleArn": role,
        "OIDCProviderArn": issuer,
        "OIDCToken": Path(token_file).read_text(encoding="utf-8").strip(),
        "RoleSessionName": "hiclaw",
    }
    url = f"{service if '://' in service else f'https://{service}'}/?{urlencode(query)}"
    with urllib.request.urlopen(url, urlencode(form).encode(), timeout=3) as response:
        granted = json.load(response)["Credentials"]
    return {
        "access_key_id": granted["AccessKeyId"],
        "secret_access_key": granted["AccessKeySecret"],
        "token": granted["SecurityToken"],
        "expires_at": datetime.fromisoformat(granted["Expiration"]),
    }
