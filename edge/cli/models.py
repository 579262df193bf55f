from edge.cli import new_app
from edge.cli.options import Models
from edge.model import weights

app = new_app()


@app.command()
def fetch(models: Models = None) -> None:
    """Fetch and check the face-finding networks, and print where they are."""
    for path in weights.fetch(models or weights.cache_folder()):
        print(path)
