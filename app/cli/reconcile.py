import click

from app.cli.context import installation, progress_bars, say
from app.core.rules.access import AccessMode
from app.core.rules.wording import plural


@click.command()
@click.option("--full", is_flag=True, help="List every document again, not only those with recent activity.")
def reconcile(full: bool) -> None:
    """Compare with BoldSign's documents API now, and fill any gaps."""
    from app.reconciliation import missed_events, schedule

    with installation(AccessMode.CREATE), progress_bars() as report:
        run = schedule.run_now(report, full=full)
        _, missed = missed_events.listing(cursor=None, limit=1)
    click.echo(
        f"Read {plural(run.rows_read, 'row')} in {plural(run.calls, 'API call')}: "
        f"{plural(run.discovered, 'new document')}, {run.healed:,} healed, "
        f"{plural(missed, 'missed event')} to resend."
    )
    if not run.listed_all:
        raise click.ClickException(f"{run.stopped_because} Progress is kept.")
    if run.stopped_because:
        say(f"Some histories wait for the next run. {run.stopped_because}")
