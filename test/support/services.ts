// Parts of Compose services.

import { BUSYBOX, healthcheck } from './belljar.ts';

export const part = (source, subpath, target) => ({ type: 'volume', source, target, volume: { subpath } });
export const completed = { condition: 'service_completed_successfully' };

/** Serves what `script` printed as it started, and does not start if that failed. */
export const serving = (script, port, more) => ({
  image: BUSYBOX,
  command: ['sh', '-ec', `mkdir -p /tmp/www; (${script}) > /tmp/www/index.html; exec httpd -f -p ${port} -h /tmp/www`],
  healthcheck: healthcheck(`wget -qO- 127.0.0.1:${port}`),
  ...more,
});
