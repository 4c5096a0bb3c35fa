"""``nmtsmt doctor``: the state of the installation."""

import typer

app = typer.Typer()


@app.command()
def doctor() -> None:
    """Say what is installed, what is missing and how to get it.

    The exit code is 1 if a required part is missing, and 0 if only optional ones are.
    """
    from nmtsmt.system.doctor import examine

    broken = False
    for finding in examine():
        state = "ok" if finding.present else "MISSING" if finding.required else "missing"
        detail = finding.detail.replace("\n", "\n" + " " * 9)
        print(f"{state:8} {finding.name}: {detail}", flush=True)
        broken |= finding.required and not finding.present
    print("A required part is missing." if broken else "All that is required is installed.")
    raise typer.Exit(int(broken))
