"""A stand-in for the Hugging Face Hub, with its storage on another origin."""

import json
import re
from urllib.parse import parse_qs, quote

from support import digest

from testkit.web import Reply, send_file

COMMIT, TOKEN, PAGE = "c0" * 20, "hf_s3cret", 2
ROUTE = re.compile(r"(/api/models)?/(\w+/\w+)/(resolve|revision|tree)/([^/]+)/?(.*)")


def error(status, code, message=""):
    return Reply(status, {"X-Error-Code": code, "X-Error-Message": message})


class Hub:
    """A release is a folder OWNER/REPO/COMMIT. Owners `gated` and `private` need the token."""

    def __init__(self, api, storage):
        self.api, self.storage, self.main, self.signature = api, storage, COMMIT, "signed1"
        api.answer, storage.answer = self.answer, self.download

    def download(self, request):
        return self.storage.from_folder(request) if request.query == f"sig={self.signature}" else Reply(403)

    def answer(self, request):
        if request.path.startswith("/api/resolve-cache/"):
            return send_file(self.api.root / request.path.removeprefix("/api/resolve-cache/"), request)
        _, repo, action, revision, path = ROUTE.fullmatch(request.path).groups()
        given, commit = request.headers.get("Authorization"), self.main if revision == "main" else revision
        if given and given != f"Bearer {TOKEN}":
            return error(401, "", "Invalid credentials in Authorization header")
        if repo == "old/name":
            return Reply(307, {"Location": quote(request.path.replace(repo, "open/model"))})
        if not (self.api.root / repo).exists() or (repo.startswith("private") and not given):
            return error(404 if given else 401, "RepoNotFound")
        if repo.startswith("gated") and not given and action == "resolve":
            return error(401, "GatedRepo", "Access to this model is restricted.")
        if not (self.api.root / repo / commit).exists():
            return error(404, "RevisionNotFound")
        if action == "revision":
            return Reply(200, body=json.dumps({"sha": commit}).encode())
        return getattr(self, action)(request, f"{repo}/{commit}", path)

    def resolve(self, _, release, path):
        file = self.api.root / release / path
        if not file.is_file():
            return error(404, "EntryNotFound")
        headers = {"X-Repo-Commit": release[-40:], "X-Linked-Etag": f'"{digest(file.read_bytes())}"'}
        if file.suffix == ".json":
            return Reply(307, headers | {"Location": quote(f"/api/resolve-cache/{release}/{path}")})
        address = f"{self.storage.url}/{release}/{quote(path)}?sig={self.signature}"
        return Reply(302, headers | {"Location": address, "X-Linked-Size": file.stat().st_size})

    def tree(self, request, release, path):
        root, start = self.api.root / release, int(parse_qs(request.query).get("cursor", [0])[0])
        if not (root / path).is_dir():
            return error(404, "EntryNotFound")
        files = sorted(file for file in (root / path).rglob("*") if file.is_file())
        entries = [
            {
                "type": "file",
                "path": str(f.relative_to(root)),
                "size": f.stat().st_size,
                "lfs": {"oid": digest(f.read_bytes())},
            }
            for f in files[start : start + PAGE]
        ]
        more = f'<{self.api.url}{request.path}?recursive=true&cursor={start + PAGE}>; rel="next"'
        return Reply(200, {"Link": more} if start + PAGE < len(files) else {}, json.dumps(entries).encode())
