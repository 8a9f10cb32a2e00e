// A real etcd, a real S3 server and moto, on loopback only.
import * as fs from 'node:fs';
import * as net from 'node:net';
import * as path from 'node:path';
import { clock } from '../../operations/runtime/clock';
import { Pending, waitUntil } from '../../operations/runtime/wait';
import { run, succeeding } from '../support/process';

export const S3_KEYS = { accessKey: 'local-access', secretKey: 'local-secret' };

export interface LocalServer {
  endpoint: string;
  stop(): Promise<void>;
}

export interface LocalEtcd extends LocalServer {
  ctl(args: string[], input?: string): Promise<string>;
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => net.createServer());
  for (const server of servers) await new Promise<void>((up) => server.listen(0, '127.0.0.1', up));
  const ports = servers.map((server) => (server.address() as net.AddressInfo).port);
  for (const server of servers) await new Promise((closed) => server.close(closed));
  return ports;
}

async function serve(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  isReady: () => Promise<boolean>,
): Promise<() => Promise<void>> {
  const running = run(command, args, { env });
  let ended: string | undefined;
  const exit = running.then(
    ({ output }) => (ended = output.slice(-3000)),
    (error) => (ended = `${error.message}; run this through test/lab/run.sh --host`),
  );
  const stop = async () => {
    running.child.kill('SIGKILL');
    await exit;
  };
  try {
    await waitUntil({ clock, progress: () => {} }, { seconds: 180, interval: 0.2 }, async () => {
      if (ended !== undefined) throw new Error(`${command} ended: ${ended}`);
      return (await isReady().catch(() => false)) || new Pending(`waiting for ${command}`);
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return stop;
}

interface EtcdStart {
  flags?: string[];
  /** Fills the data folder first. */
  prepare?: (peerUrl: string) => Promise<unknown>;
}

export async function startEtcd(
  folder: string,
  { flags = [], prepare }: EtcdStart = {},
): Promise<LocalEtcd> {
  const [endpoint, peer] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
  await prepare?.(peer!);
  const ctl = async (args: string[], input?: string) =>
    (await succeeding(run('etcdctl-3.6', [`--endpoints=${endpoint}`, ...args], { input }))).stdout;
  const args = [
    `--data-dir=${folder}`,
    `--listen-client-urls=${endpoint}`,
    `--advertise-client-urls=${endpoint}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
    ...flags,
  ];
  const stop = await serve(
    'etcd-3.6',
    args,
    {},
    async () => (await fetch(`${endpoint}/health`)).ok,
  );
  return { endpoint: endpoint!, ctl, stop };
}

export async function startS3(folder: string): Promise<LocalServer> {
  const listeners = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [
    `${part}.port`,
    `${part}.port.grpc`,
  ]);
  const ports = await freePorts(listeners.length);
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const data = path.join(folder, 'data');
  fs.mkdirSync(data);
  const args = [
    'server',
    `-dir=${data}`,
    '-ip=127.0.0.1',
    '-ip.bind=127.0.0.1',
    '-s3',
    '-s3.ip.bind=127.0.0.1',
    '-s3.port.iceberg=0',
    `-s3.localSocket=${folder}/s3.sock`,
    `-filer.localSocket=${folder}/filer.sock`,
    '-master.telemetry=false',
    '-master.volumeSizeLimitMB=256',
    '-volume.max=4096',
    ...listeners.map((flag, index) => `-${flag}=${ports[index]}`),
  ];
  const env = { AWS_ACCESS_KEY_ID: S3_KEYS.accessKey, AWS_SECRET_ACCESS_KEY: S3_KEYS.secretKey };
  const stop = await serve('weed', args, env, async () => (await fetch(`${endpoint}/status`)).ok);
  return { endpoint, stop };
}

export async function startMoto(program: string): Promise<LocalServer> {
  const [port] = await freePorts(1);
  const endpoint = `http://127.0.0.1:${port}`;
  const args = ['--host', '127.0.0.1', '--port', String(port)];
  const env = { AWS_EC2_METADATA_DISABLED: 'true' };
  const stop = await serve(
    program,
    args,
    env,
    async () => (await fetch(`${endpoint}/moto-api/`)).ok,
  );
  return { endpoint, stop };
}
