import click

bind_option = click.option("--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="Where to listen.")


def patch_for_gevent() -> None:
    """Must run before the application is imported; otherwise TLS breaks and psycopg blocks the whole worker."""
    from gevent import monkey

    monkey.patch_all()


@click.command()
@bind_option
@click.option("--workers", default=2, type=click.IntRange(1, 64), help="How many worker processes.")
def serve(bind: str, workers: int) -> None:
    """Run the receiver, the pages and the jobs."""
    patch_for_gevent()
    from app.factory import create_app
    from app.server.application import Server, checked_bind

    bind = checked_bind(bind)
    Server(create_app(), bind=bind, workers=workers).run()
