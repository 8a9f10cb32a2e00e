// One line of `keelson status`, as its JSON holds it.
import type { Objectives } from '../../charts/schema/drill';
import { UserError } from '../../core/problem';
import { daysLeft } from '../secrets/recipes';
import { Failure } from '../session/failure';

/** The most severe first. Each makes the command exit 2. */
const FAULTS = ['unhealthy', 'unprotected', 'unknown'] as const;

export interface Fault {
  readonly is: (typeof FAULTS)[number];
  readonly why: string;
}

export type WalState =
  /** Every sign agrees that the last segment reached the store, however long ago that was. */
  | 'last upload ok'
  /** The operator reports no failure, and nothing shows a success. */
  | 'unconfirmed'
  | 'failing'
  | 'no archiver'
  | 'no store'
  | 'stopped'
  | 'off'
  | 'unknown';

export interface Facts {
  readonly instances?: { readonly ready: number; readonly wanted: number };
  readonly cluster?: string;
  readonly primary?: string;
  readonly wal?: WalState;
  readonly lastBackup?: string;
  /** `until` is there only when the store lists all the WAL that the primary has archived. */
  readonly recoverable?: { readonly from: string; readonly until?: 'latest' };
  readonly volumeSnapshots?: { readonly count: number; readonly newest?: string };
  readonly lastDrill?: string;
  /** In seconds: the file's, and what the last drill found. */
  readonly objectives?: Objectives;
  readonly measured?: Objectives;
  /** Of the certificate that expires first. */
  readonly certificateExpires?: string;
  readonly restore?: { readonly id: string; readonly state: string; readonly step: string };
  /** The GitOps objects that a restore has suspended. */
  readonly holds?: readonly string[];
  /** Schemas that `restore --table` made, and that are still there. */
  readonly sideSchemas?: readonly { readonly database: string; readonly schema: string }[];
  /** What it is when it has no fault. @default 'healthy' */
  readonly resting?: string;
  readonly faults?: readonly Fault[];
  /** Worth knowing, and no fault. */
  readonly notes?: readonly string[];
}

interface RowName {
  readonly kind: 'database' | 'etcd' | 'replica';
  readonly name: string;
  readonly namespace: string;
}

export interface Row extends RowName, Omit<Facts, 'resting'> {
  readonly state: string;
  readonly faults: readonly Fault[];
  readonly notes: readonly string[];
}

export const unhealthy = (why: string): Facts => ({ faults: [{ is: 'unhealthy', why }] });
export const unprotected = (why: string): Facts => ({ faults: [{ is: 'unprotected', why }] });
export const unknown = (why: string): Facts => ({ faults: [{ is: 'unknown', why }] });
export const unread = (what: string): Facts => unknown(`${what} could not be read`);

/** Later facts win, and faults and notes add up. */
export function together(...parts: readonly (Facts | false | undefined)[]): Facts {
  const given = parts.filter((part) => !!part);
  return {
    ...given.reduce((all, part) => ({ ...all, ...part }), {}),
    faults: given.flatMap(({ faults = [] }) => faults),
    notes: given.flatMap(({ notes = [] }) => notes),
  };
}

/** One damaged record must not hide the other rows. */
export function unlessDamaged(read: () => Facts): Facts {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return unknown(error.message);
  }
}

/** For an error in reading a store. One that refuses the keys takes no backup either. */
export function unconfirmed(why: string, error: unknown): Facts {
  if (!(error instanceof UserError)) throw error;
  const isRefused = error instanceof Failure && error.reason === 'BadCredentials';
  return (isRefused ? unprotected : unknown)(`${why}: ${error.message}`);
}

export function rowOf({ kind, name, namespace }: RowName, facts: Facts): Row {
  const { resting = 'healthy', faults = [], notes = [], ...columns } = facts;
  const state = FAULTS.find((grade) => faults.some(({ is }) => is === grade)) ?? resting;
  return { kind, name, namespace, state, ...columns, faults, notes };
}

/** Oldest first, without those that are absent. */
export function inOrder(times: readonly (string | undefined)[]): string[] {
  return times.filter((time) => time !== undefined).sort((a, b) => Date.parse(a) - Date.parse(b));
}

export function hoursSince(time: string, now: Date): number {
  return (now.getTime() - Date.parse(time)) / 3_600_000;
}

/** CloudNativePG renews its own with seven days left, so fewer mean that a renewal is overdue. */
const CERTIFICATE_DAYS = 6;

export function certificateFacts(
  expiries: readonly (readonly [name: string, expiry: Date | undefined])[],
  now: Date,
): Facts {
  const faults = expiries.map(([name, expiry]) => {
    if (!expiry) return unread(`the expiry of certificate ${name}`);
    if (daysLeft(expiry, now) >= CERTIFICATE_DAYS) return undefined;
    const verb = expiry < now ? 'expired' : 'expires';
    return unhealthy(`certificate ${name} ${verb} at ${expiry.toISOString()}; renew it`);
  });
  const [certificateExpires] = inOrder(expiries.map(([, expiry]) => expiry?.toISOString()));
  return together(...faults, { certificateExpires });
}
