import type { Fields } from '../../../core/manifest';
import type { EtcdClusterSpec } from '../../../upstream/etcd/etcd-manifest';
import { lastLine } from '../../runtime/task-pod';
import type { MemberReading } from '../../session/members';
import { fromSecret } from './etcd-task';

interface Questions<T> {
  readonly keys: T;
  readonly hash: T;
}

/** The defaults of a few seconds allow neither for a login on a busy node nor for a large hash. */
export function etcdctlArguments(
  endpoint: string,
  revision: number,
  seconds?: number,
): Questions<string[]> {
  const options = [
    `--endpoints=${endpoint}`,
    `--rev=${revision}`,
    '--write-out=fields',
    `--dial-timeout=${seconds ?? 30}s`,
    `--command-timeout=${seconds ?? 120}s`,
  ];
  return {
    keys: ['get', '', '--from-key', '--count-only', ...options],
    hash: ['endpoint', 'hashkv', ...options],
  };
}

/** The Secret with root's password, if authentication is on. */
export function rootSecretOf({ auth }: EtcdClusterSpec): string | undefined {
  return auth?.enabled ? auth.rootCredentialsSecretRef?.name : undefined;
}

export function rootLogin(secret?: string): Fields[] {
  if (!secret) return [];
  return [
    { name: 'ETCDCTL_USER', value: 'root' },
    fromSecret('ETCDCTL_PASSWORD', secret, 'password'),
  ];
}

export function field(output: string, name: string): number | undefined {
  const digits = new RegExp(`^"${name}" : (\\d+)$`, 'm').exec(output)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export function complaint(output: string): string {
  return /^Error: (.*)$/m.exec(output)?.[1] ?? (lastLine(output) || 'etcdctl printed nothing');
}

export function memberReading(member: string, outputs: Questions<string>): MemberReading {
  const keys = field(outputs.keys, 'Count');
  if (keys === undefined) return { member, fault: complaint(outputs.keys) };
  const hash = field(outputs.hash, 'Hash');
  return hash === undefined ? { member, fault: complaint(outputs.hash) } : { member, keys, hash };
}
