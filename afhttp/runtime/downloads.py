"""Files that a fetch or an action ends on."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from afhttp.protocol.media_types import extension_for
from afhttp.protocol.traffic import Response
from afhttp.runtime.artifact_folder import safe_name, unused, write_whole
from afhttp.runtime.run import Run


async def keep_download(run: Run, response: Response) -> Response:
    assert response.body is not None
    if isinstance(response.body, Path) and (kept := run.downloads.get(response.body)):  # By an action before.
        return kept
    name = response.download_name or response.attachment_name or _name_from_url(response)
    if (profile := run.tabs.identity.profile) and not run.options.out:
        profile.downloads.mkdir(0o700, exist_ok=True)
        path = write_whole(unused(profile.downloads / safe_name(name)), response.body)
    else:
        path = await run.write(
            f"downloads/{unused(run.folder.path / 'downloads' / safe_name(name)).name}", response.body
        )
    run.fields |= {
        "download_file": path,
        "download_bytes": path.stat().st_size,
        "download_filename": path.name,
        "download_url": response.url[:2000],
        "download_state": "completed",
    }
    kept = replace(response, body=path, download_name=path.name)
    if isinstance(response.body, Path):
        run.downloads[response.body] = kept
    return kept


def _name_from_url(response: Response) -> str:
    name = unquote(urlsplit(response.url).path.rpartition("/")[2]) or "download"
    return name if "." in name or (extension := extension_for(response.mime_type)) == ".bin" else name + extension
