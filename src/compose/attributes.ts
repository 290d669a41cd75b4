import { isRecord } from '../lib/json.ts';
import type { Sealing } from './sealing.ts';

type Rule = (sealing: Sealing, attribute: string, value: unknown) => void;

const keep: Rule = () => {};
/** Rewritten by the networks, mounts or build step of the seal. */
const later = keep;
const silent: Rule = ({ service }, attribute) => delete service[attribute];
const drop =
  (reason: string): Rule =>
  (sealing, attribute) =>
    sealing.drop(attribute, reason);

const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
const refuse =
  (reason: string, wayOut?: string): Rule =>
  (sealing, attribute, value) => {
    if (isSet(value)) sealing.refuse(attribute, reason, wayOut);
  };

/** Refuses each value that is not known to be harmless. */
const only =
  (harmless: RegExp, reason: string): Rule =>
  (sealing, attribute, value) => {
    const others = [value].flat().filter((item) => !harmless.test(String(item)));
    if (others.length > 0) sealing.refuse(attribute, `${others.join(', ')}: ${reason}`);
  };

/** Docker's default capabilities but NET_RAW, and those that only affect the container's own processes. */
export const HARMLESS_CAPABILITY =
  /^(CAP_)?(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT|IPC_LOCK|SYS_NICE|SYS_PTRACE|SYS_RESOURCE)$/i;
export const HARMLESS_SECURITY_OPTION = /^no-new-privileges([:=](true|false))?$/;

const namespace = only(
  /^(|private|shareable|none|service:.+)$/,
  'it shares a namespace with the host, or with a container outside the run',
);
const unresolved = refuse('Compose resolves this itself, so the model did not come from Compose');

const hooks: Rule = (sealing, attribute, value) => {
  if ([value].flat().some((hook) => isRecord(hook) && hook.privileged))
    sealing.refuse(attribute, 'a privileged hook can leave the container');
};

/** Many apps crash until their database is up, so some restarts stay. This policy does not survive the engine. */
const FEW_RESTARTS = 'on-failure:5';

const restart: Rule = (sealing, attribute, value) => {
  if (value === 'no' || value === FEW_RESTARTS) return;
  sealing.service.restart = FEW_RESTARTS;
  sealing.change(attribute, `${value} becomes ${FEW_RESTARTS}, so that it cannot outlive the run`);
};

const deploy: Rule = (sealing, attribute) => {
  const { deploy = {} } = sealing.service;
  if (isSet(deploy.resources?.reservations?.devices)) sealing.refuse(attribute, 'it reserves devices of the host');
  if (!isRecord(deploy.restart_policy)) return;
  restart(sealing, attribute, deploy.restart_policy.condition === 'none' ? 'no' : 'restart_policy');
  delete deploy.restart_policy;
};

const labels: Rule = (sealing, attribute) => {
  const { labels = {} } = sealing.service;
  for (const label of Object.keys(labels).filter((name) => /^(belljar|com\.docker\.compose)\./.test(name))) {
    delete labels[label];
    sealing.change(attribute, `${label} dropped: such labels say which run owns a container`);
  }
};

const logging: Rule = (sealing, attribute, value) => {
  const driver = String((isRecord(value) && value.driver) || 'json-file');
  if (['json-file', 'local'].includes(driver)) silent(sealing, attribute, value);
  else sealing.drop(attribute, `logs are kept with the run, and not sent to "${driver}"`);
};

/** What becomes of the host's own names is said once the ports are known. */
const extraHosts: Rule = (sealing, attribute, value) => {
  const isHostAlone = [value].flat().every((entry) => /[=:]host-gateway$/.test(String(entry)));
  if (isHostAlone) silent(sealing, attribute, value);
  else sealing.drop(attribute, 'it points outside the sandbox');
};

const KEPT = `annotations attach blkio_config cap_drop command cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period
  cpu_rt_runtime cpu_shares cpus cpuset depends_on domainname entrypoint environment expose group_add healthcheck
  hostname image init isolation links mac_address mem_limit mem_reservation mem_swappiness memswap_limit pids_limit
  platform read_only scale shm_size stdin_open stop_grace_period stop_signal storage_opt tmpfs tty ulimits user
  working_dir`.split(/\s+/);

const LATER = 'build configs container_name dns dns_opt networks ports secrets sysctls volumes'.split(' ');

/** A decision for every service attribute of the Compose specification. */
export const RULES: ReadonlyMap<string, Rule> = new Map([
  ...KEPT.map((name) => [name, keep] as const),
  ...LATER.map((name) => [name, later] as const),
  ...Object.entries<Rule>({
    cap_add: only(HARMLESS_CAPABILITY, 'such a capability can defeat the seal'),
    cgroup: namespace,
    cgroup_parent: drop("the run's limits must apply"),
    credential_spec: refuse('it hands over credentials of the host'),
    deploy,
    develop: drop("it watches the host's files"),
    device_cgroup_rules: refuse("it opens the host's devices"),
    devices: refuse("it opens the host's devices"),
    dns_search: drop('only the names of services resolve'),
    env_file: unresolved,
    extends: unresolved,
    external_links: drop('it points to containers outside the run'),
    extra_hosts: extraHosts,
    gpus: refuse("it opens the host's devices"),
    ipc: namespace,
    label_file: silent,
    labels,
    logging,
    models: refuse('it runs a model server on the host'),
    network_mode: only(/^(none|bridge|default|service:.+)$/, 'it joins a network outside the run'),
    oom_kill_disable: drop('a container out of memory must end, not hang'),
    oom_score_adj: drop("the host's own processes come first"),
    pid: namespace,
    post_start: hooks,
    pre_start: refuse('it runs in a container that the seal does not cover', 'Make it a one-shot service'),
    pre_stop: hooks,
    privileged: refuse('a privileged container controls the host'),
    profiles: silent,
    provider: refuse('it runs a program on the host'),
    pull_policy: silent,
    pull_refresh_after: silent,
    restart,
    runtime: only(
      /^(runc|crun|runsc|io\.containerd\.(runc|runsc|kata|wasm\w+|spin)\.v\d)$/,
      'this runtime may open the host to the container',
    ),
    security_opt: only(HARMLESS_SECURITY_OPTION, "it weakens the container's confinement"),
    use_api_socket: refuse("it mounts the engine's socket, which gives control of the host"),
    userns_mode: namespace,
    uts: namespace,
    volumes_from: only(/^(?!container:)/, 'it takes the volumes of a container outside the run'),
  }),
]);

export function sealAttributes(sealing: Sealing): void {
  for (const [attribute, value] of Object.entries(sealing.service)) {
    const rule = value === null || attribute.startsWith('x-') ? silent : RULES.get(attribute);
    if (rule) rule(sealing, attribute, value);
    else sealing.refuse(attribute, 'belljar does not know this attribute, so it cannot tell that it is safe');
  }
}
