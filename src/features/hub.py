"""Getting a model from the Hugging Face hub: whole, from one commit, and only if it is not on this machine."""

import fnmatch
import re
from contextlib import suppress
from pathlib import Path

from ..core.cache.entries import Entry
from ..core.errors import ModelError, ShotlabError, one_line
from ..core.files import read_json

HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@\w[\w.-]*)?")  # the second part is a revision
WANTED = ("*.json", "*.model", "model*.safetensors")  # never a pickle, which could run code
# Without these, a change upstream would give a new machine other features than a library holds.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def hub_folder(source: str) -> Path:
    """A hub model's folder, downloaded if need be. One that is here keeps its revision, which libraries may need."""
    from huggingface_hub import try_to_load_from_cache

    name, _, asked = source.partition("@")
    wanted = asked or REVISIONS.get(name, "main")
    for revision in [wanted] if asked else [wanted, "main"]:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
    return _download(name, wanted)


def has_weights(folder: Path) -> bool:
    names = [path.name for path in folder.glob("*.safetensors")]
    shards = [int(match[1]) for name in names if (match := re.search(r"-of-([0-9]+)\.", name))]
    return (folder / "config.json").is_file() and len(names) >= max(shards, default=1)


def _is_complete(folder: Path) -> bool:
    """Whether a model has all the files that are needed. Other programs fetch only those that they need.

    A model may also truly lack one, so our own downloads leave a marker.
    """
    if not has_weights(folder):
        return False
    try:
        config = read_json(folder / "config.json")
        words = read_json(path) if (path := folder / "tokenizer_config.json").exists() else {}
    except ShotlabError:
        return True  # loading it names the fault
    needed = [] if "architecture" in config else ["preprocessor_config.json"]  # timm's config holds all
    if "text_config" in config:  # transformers fetches only the form of a tokenizer that it reads
        is_sentencepiece = words.get("tokenizer_class") == "SiglipTokenizer"
        reads_json = not is_sentencepiece and (folder / "tokenizer.json").exists()
        needed += [path.name, "tokenizer.json" if reads_json else "*.model"]
    needed += ["*.index.json"] if any(folder.glob("*-of-*.safetensors")) else []
    return all(any(folder.glob(pattern)) for pattern in needed) or _marker_of(folder).exists()


def _marker_of(folder: Path) -> Entry:
    names = sorted(path.name for path in folder.iterdir())
    return Entry("digests", ("whole download", folder, names), ".txt")


def _download(name: str, revision: str) -> Path:
    """Download a model file by file. `snapshot_download` would answer a broken network with whatever is here."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        # All files come from one commit, which a mirror's listing of `main` may not name. The weights
        # come last, so that an interrupted download never looks complete.
        folder = Path(hf_hub_download(name, "config.json", revision=revision)).parent
        listed = [file for file in list_repo_files(name, revision=folder.name) if "/" not in file]
        for file in (file for pattern in WANTED for file in fnmatch.filter(listed, pattern)):
            hf_hub_download(name, file, revision=folder.name)
    except Exception as error:  # the hub's client passes on the errors of its HTTP library
        raise ModelError(f"{name}: its files cannot be downloaded. {_cause(error, revision)}") from None
    with suppress(OSError), _marker_of(folder).writing() as scratch:
        scratch.touch()
    return folder


def _cause(error: BaseException, revision: str) -> str:
    """Why a download failed, and the remedy. The hub's client wraps some causes in a general error."""
    from huggingface_hub import errors

    causes = {
        errors.OfflineModeIsEnabled: "It is not on this machine, and HF_HUB_OFFLINE is set. Unset that",
        errors.GatedRepoError: "It is gated. Accept its terms on its page and run `hf auth login`",
        errors.RepositoryNotFoundError: "The hub has no such model. Check the name, log in if it is private",
        errors.RevisionNotFoundError: f"It has no revision {revision}. Choose another",
        errors.RemoteEntryNotFoundError: "It has no config.json. Choose a model of timm or transformers",
    }
    first = error.__cause__ or error
    known = (text for kind, text in causes.items() if isinstance(error, kind) or isinstance(first, kind))
    cause = next(known, f"{one_line(first) or repr(first)} Check the network")
    return f"{cause}, or give a folder that holds the model."
