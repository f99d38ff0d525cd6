import shutil

import pytest

from tests.support.trees import write


@pytest.fixture
def bundle(root):
    """Writes files into the folder `kb`, and gives its name."""

    def bundle(files, folder="kb"):
        for path, text in files.items():
            write(root / folder / path, text)
        return folder

    return bundle


@pytest.fixture
def receiver(tmp_path):
    """An empty project, with a copy of a bundle in its folder `kb`."""

    def receiver(bundle):
        other = tmp_path / "receiver"
        (other / "context").mkdir(parents=True)
        shutil.copytree(bundle, other / "kb")
        return other

    return receiver
