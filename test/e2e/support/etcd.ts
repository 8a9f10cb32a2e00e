import type { EnvironmentFile } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { run, succeeding } from '../../support/process';
import { eventually, get, IN_LAB, items, kubectl, tryKubectl } from './cluster';
import { COMMAND_IMAGE, PLATFORM, Project } from './project';

/** No registry has the operator, so the lab has it only when it was given a build. */
export const HAS_ETCD_OPERATOR = process.env.KEELSON_E2E_ETCD_OPERATOR === '1';

const LAB_IMAGES = {
  'ghcr.io/cozystack/etcd-operator': 'keelson.lab/etcd-operator:v0.5.4',
  'quay.io/coreos/etcd': 'keelson.lab/etcd',
};

export const ETCD_PLATFORM = {
  ...PLATFORM,
  images: { replace: { ...PLATFORM.images.replace, ...(IN_LAB && LAB_IMAGES) } },
  commandImage: COMMAND_IMAGE,
} satisfies Partial<EnvironmentFile>;

/** From the GitOps tree, unless an earlier test has. */
export async function installEtcdOperator(): Promise<void> {
  const project = new Project('platform', {
    ...ETCD_PLATFORM,
    name: 'platform',
    etcd: { unused: { namespace: 'default', version: '3.6.17', storage: '1Gi', backup: false } },
  });
  await succeeding(project.keelson('synth', ['--out', project.folder]));
  for (const unit of ['namespaces', 'operator-etcd']) {
    await kubectl([
      'apply',
      '--server-side',
      '--force-conflicts',
      '-k',
      path.join(project.folder, 'platform', unit),
    ]);
  }
  await eventually('the etcd operator runs', () =>
    succeeding(
      tryKubectl([
        '-n',
        'etcd-operator-system',
        'wait',
        '--for=condition=Available',
        'deployment',
        '--all',
      ]),
    ),
  );
  project.remove();
}

export async function voters(namespace: string, cluster: string): Promise<string[]> {
  const service = await get(namespace, 'service', `${cluster}-voters`);
  const selector = Object.entries(service.spec.selector).map((pair) => pair.join('='));
  return (await items(namespace, 'pods', '-l', selector.join(','))).map(
    ({ metadata }) => metadata.name,
  );
}

export function etcdctl(namespace: string, pod: string, ...args: string[]): Promise<string> {
  return kubectl(['-n', namespace, 'exec', pod, '-c', 'etcd', '--', 'etcdctl', ...args]);
}

/** Runs the CronJob's drill now. Resolves to how its Job ended, and to what it published. */
export async function runDrillJob(namespace: string, cluster: string) {
  const job = `drill-${Date.now()}`;
  await kubectl(['-n', namespace, 'create', 'job', job, `--from=cronjob/${cluster}-etcd-drills`]);
  const { succeeded } = await eventually('the drill ends', async () => {
    const { status } = await get(namespace, 'job', job);
    return (status.succeeded || status.failed) && status;
  });
  const published = await get(namespace, 'configmap', `${cluster}-last-drill`);
  if (!published) throw new Error(await kubectl(['-n', namespace, 'logs', `job/${job}`]));
  return { succeeded: succeeded === 1, ...JSON.parse(published.data['drills.json']) };
}

/** The Secret `<cluster>-tls`, which serves as CA, server, peer and client alike. */
export async function createCertificate(namespace: string, cluster: string, folder: string) {
  const file = (name: string) => path.join(folder, name);
  const hosts = [cluster, `*.${cluster}`, `${cluster}-client`].flatMap((host) => [
    `${host}.${namespace}.svc`,
    `${host}.${namespace}.svc.cluster.local`,
  ]);
  const names = [...hosts, 'localhost'].map((host) => `DNS:${host}`).join(',');
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${cluster} -addext`.split(' ');
  await succeeding(
    run('openssl', [
      ...request,
      `subjectAltName=${names}`,
      '-keyout',
      file('tls.key'),
      '-out',
      file('tls.crt'),
    ]),
  );
  fs.copyFileSync(file('tls.crt'), file('ca.crt'));
  const files = ['tls.key', 'tls.crt', 'ca.crt'].map((name) => `--from-file=${file(name)}`);
  await kubectl(['-n', namespace, 'create', 'secret', 'generic', `${cluster}-tls`, ...files]);
}
