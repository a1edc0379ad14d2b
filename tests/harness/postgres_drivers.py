"""PostgreSQL servers with drivers and no core."""

from .driver import Driver, Role, State
from .postgres_server import postgres_cluster


def start_drivers(cluster):
    cluster.write_config()
    cluster.start_services()
    return [Driver(member) for member in cluster]


def drivers(sandbox, names, **options):
    """Each has seen its server up. For the options, see postgres_cluster."""
    made = start_drivers(postgres_cluster(sandbox, names, **options))
    for driver in made:
        driver.sees(state=State.UP)
    return made


def lead(primary, *replicas, epoch=1):
    """Returns once the replicas stream from the primary, whose commits wait for one of them."""
    primary.order(Role.PRIMARY, replicas=replicas, acks=1 if replicas else 0, epoch=epoch)
    for replica, serial in [(each, each.send(Role.REPLICA, primary, epoch=epoch)) for each in replicas]:
        replica.sees(linked=True, obeyed=serial)


def write_unconfirmed(server, value):
    server.sql("SET synchronous_commit = local; INSERT INTO writes VALUES (%s)", value)
