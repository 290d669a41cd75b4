import { healthcheck } from './belljar.ts';

export const POSTGRES = 'belljar-test-postgres:1';

const serve =
  'PATH=$$(echo /usr/lib/postgresql/*/bin):$$PATH; initdb -N -A trust /tmp/db && echo "host all all all trust" >> /tmp/db/pg_hba.conf && exec postgres -D /tmp/db -h "*" -k /tmp';

/** An empty database, as the service `db`. */
export const db = {
  image: POSTGRES,
  user: 'postgres',
  command: ['sh', '-c', serve],
  healthcheck: healthcheck('pg_isready -h 127.0.0.1'),
};

export const sql = (text) => `psql -h db -U postgres -Atc "${text}"`;
