import { type Fields, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import {
  absentIfNotFound,
  type ClusterApi,
  type CommandResult,
  type Live,
  type ObjectRef,
  type PodRef,
  ref,
  type Selection,
  type ExecOptions,
} from './api';
import type { Connection, Request } from './connection';
import { capture } from './exec';

/** What operations write is theirs, and neither Pulumi nor a GitOps controller takes it back. */
export const OPERATIONS_MANAGER = 'keelson-operations';

function collectionPath({ apiVersion, kind }: ObjectType, namespace?: string): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const plural = `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, 'ie')
    .replace(/(s|x|[cs]h)$/, '$1e')}s`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
}

function objectPath(object: ObjectRef): string {
  const { name, namespace } = object.metadata;
  return `${collectionPath(object, namespace)}/${encodeURIComponent(name)}`;
}

export class KubernetesApi implements ClusterApi {
  constructor(private readonly connection: Connection) {}

  get<T extends Manifest>(object: ObjectRef): Promise<Live<T> | undefined> {
    return this.json<Live<T>>({ method: 'GET', path: objectPath(object) }).catch(absentIfNotFound);
  }

  async list<T extends Manifest>(
    type: ObjectType,
    { namespace, labels, timeoutSeconds }: Selection = {},
  ): Promise<Live<T>[]> {
    const labelSelector =
      typeof labels === 'object'
        ? Object.entries(labels)
            .map((pair) => pair.join('='))
            .join(',')
        : labels;
    const path = collectionPath(type, namespace);
    const request = { method: 'GET', path, query: { labelSelector }, timeoutSeconds } as const;
    const found = await this.json<{ items: Live<T>[] }>(request).catch(absentIfNotFound);
    return found?.items.map((item) => ({ ...item, ...type })) ?? [];
  }

  create<T extends Manifest>(object: Manifest, options?: { dryRun: boolean }): Promise<Live<T>> {
    const query = { fieldManager: OPERATIONS_MANAGER, dryRun: options?.dryRun ? 'All' : undefined };
    const path = collectionPath(object, object.metadata.namespace);
    return this.json({ method: 'POST', path, query, body: object });
  }

  patch<T extends Manifest>(
    object: Live,
    fields: Fields,
    subresource?: 'status',
  ): Promise<Live<T>> {
    const metadata = { ...(fields.metadata as Fields), uid: object.metadata.uid };
    const query = { fieldManager: OPERATIONS_MANAGER };
    const path = [objectPath(object), subresource].filter(Boolean).join('/');
    return this.json({ method: 'PATCH', path, query, body: { ...fields, metadata } });
  }

  async delete(object: Live, options?: { unchanged: boolean }): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    const preconditions = options?.unchanged ? { uid, resourceVersion } : { uid };
    const body = { preconditions, propagationPolicy: 'Background' };
    await this.json({ method: 'DELETE', path: objectPath(object), body }).catch(absentIfNotFound);
  }

  async version(): Promise<string> {
    return (
      (await this.json<{ gitVersion?: string }>({ method: 'GET', path: '/version' })).gitVersion ??
      ''
    );
  }

  logs({ name, namespace }: PodRef, container: string): Promise<string> {
    const path = `${objectPath(ref(KINDS.pod, name, namespace))}/log`;
    return this.connection.send({ method: 'GET', path, query: { container, tailLines: '300' } });
  }

  exec(
    pod: PodRef,
    container: string,
    command: readonly string[],
    input?: string,
    options?: ExecOptions,
  ): Promise<CommandResult> {
    return capture(this.connection, pod, container, command, input, options);
  }

  private async json<T>(request: Request): Promise<T> {
    return JSON.parse(await this.connection.send(request)) as T;
  }
}
