"""Fetching a free corpus."""

import gzip
import logging
import tarfile
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import replacing_folder

log = logging.getLogger(__name__)


def download(address: str, folder: Path) -> None:
    """Unpack a tar file as it arrives. The folder appears only when it is whole."""
    log.info("Downloading %s", address)
    try:
        with (
            replacing_folder(folder) as draft,
            urllib.request.urlopen(address, timeout=60) as response,
            gzip.open(response) as stream,
        ):
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                archive.extractall(draft, filter="data")
            stream.read()  # to gzip's checksum: tar alone takes a cut between two files for the end
    except (OSError, EOFError, ValueError, HTTPException, tarfile.TarError, zlib.error) as error:
        raise UserError(
            f"{address}: download failed ({error}); fetch it yourself, and name its folder in db.sh"
        ) from None
