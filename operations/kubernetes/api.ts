import type { Fields, Labels, Manifest, ObjectMeta, ObjectType } from '../../core/manifest';
import { UserError } from '../../core/problem';
import type { Cluster } from '../../upstream/kubernetes/objects';

export interface FieldManager {
  readonly manager?: string;
  readonly subresource?: string;
  /** Of its last change to the object. */
  readonly time?: string;
  readonly fieldsV1?: unknown;
}

export interface LiveMeta extends ObjectMeta {
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly finalizers?: readonly string[];
  readonly managedFields?: readonly FieldManager[];
  readonly ownerReferences?: readonly {
    readonly uid: string;
    readonly kind?: string;
    readonly name?: string;
  }[];
}

export type Live<T extends Manifest = Manifest> = T & { readonly metadata: LiveMeta };

/** Enough to find an object. Any manifest is one. */
export interface ObjectRef extends ObjectType {
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

export interface Selection {
  /** @default every namespace */
  readonly namespace?: string;
  /** A label selector, or labels that must all match. */
  readonly labels?: string | Labels;
  /** @default 45 */
  readonly timeoutSeconds?: number;
}

export interface PodRef {
  readonly name: string;
  readonly namespace: string;
}

export interface CommandResult {
  readonly succeeded: boolean;
  readonly output: string;
  readonly errors: string;
}

export interface ExecOptions {
  /** The command does not wait for the end of its input, so the container needs no shell. */
  readonly readsOneLine?: boolean;
  readonly onErrorLine?: (line: string) => void;
}

/** The Kubernetes API, uncached. An error means unknown: only a 404 reads as absent. */
export interface ClusterApi {
  get<T extends Manifest = Manifest>(object: ObjectRef): Promise<Live<T> | undefined>;
  list<T extends Manifest = Manifest>(type: ObjectType, selection?: Selection): Promise<Live<T>[]>;
  create<T extends Manifest = Manifest>(
    object: Manifest,
    options?: { dryRun: boolean },
  ): Promise<Live<T>>;
  /** A JSON merge patch, which lands only on the object with this UID. */
  patch<T extends Manifest = Manifest>(
    object: Live,
    fields: Fields,
    subresource?: 'status',
  ): Promise<Live<T>>;
  /** Deletes only this UID, and with `unchanged` only this version. Gone already is no error. */
  delete(object: Live, options?: { unchanged: boolean }): Promise<void>;
  /** The API server's, such as `v1.31.2+k3s1`. */
  version(): Promise<string>;
  logs(pod: PodRef, container: string): Promise<string>;
  exec(
    pod: PodRef,
    container: string,
    command: readonly string[],
    input?: string,
    options?: ExecOptions,
  ): Promise<CommandResult>;
}

export class ApiError extends UserError {
  constructor(
    /** The HTTP status, or 0 when no answer came. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function isConflict(error: unknown): boolean {
  return error instanceof ApiError && error.status === 409;
}

export function isGone(error: unknown): boolean {
  return error instanceof ApiError && error.status === 404;
}

export function absentIfNotFound(error: unknown): undefined {
  if (isGone(error)) return undefined;
  throw error;
}

/** Whether the same call may well succeed a little later. */
export function isPassing(error: unknown): boolean {
  return (
    error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500)
  );
}

export function ref(type: ObjectType, name: string, namespace?: string): ObjectRef {
  return { ...type, metadata: { name, namespace } };
}

export type LiveCluster = Live<Cluster>;
