# Makes the database anew, fills it, and only then opens it to the network.
set -eu
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
export PGDATA=/tmp/data
initdb --no-sync --auth trust
echo 'host all all all trust' >>"$PGDATA/pg_hba.conf"
pg_ctl start --options "-h '' -k /tmp -F"
psql --host /tmp --set ON_ERROR_STOP=1 --file /db/schema.sql
pg_ctl stop
exec postgres -h '*' -k /tmp -F
