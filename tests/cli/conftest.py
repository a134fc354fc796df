import pytest

from kmeld.cli.main import main

SMALL = "name,x,y\na,1,1.5\nb,2,1\nc,30,31\nd,32,30\ne,31,33\n"


@pytest.fixture
def kmeld(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder: (exit status, output, errors)."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.csv").write_text(SMALL)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
