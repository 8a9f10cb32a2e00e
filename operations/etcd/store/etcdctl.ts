import { lastLine } from '../../runtime/task-pod';
import type { MemberReading } from '../../session/members';

/** The defaults of a few seconds allow neither for a login on a busy node nor for a large hash. */
const COMMON = ['--write-out=fields', '--dial-timeout=30s', '--command-timeout=120s'];

interface Questions<T> {
  readonly keys: T;
  readonly hash: T;
}

export function etcdctlArguments(endpoint: string, revision: number): Questions<string[]> {
  const options = [`--endpoints=${endpoint}`, `--rev=${revision}`, ...COMMON];
  return {
    keys: ['get', '', '--from-key', '--count-only', ...options],
    hash: ['endpoint', 'hashkv', ...options],
  };
}

function field(output: string, name: string): number | undefined {
  const digits = new RegExp(`^"${name}" : (\\d+)$`, 'm').exec(output)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function complaint(output: string): string {
  return /^Error: (.*)$/m.exec(output)?.[1] ?? (lastLine(output) || 'etcdctl printed nothing');
}

export function memberReading(member: string, outputs: Questions<string>): MemberReading {
  const keys = field(outputs.keys, 'Count');
  if (keys === undefined) return { member, fault: complaint(outputs.keys) };
  const hash = field(outputs.hash, 'Hash');
  return hash === undefined ? { member, fault: complaint(outputs.hash) } : { member, keys, hash };
}
