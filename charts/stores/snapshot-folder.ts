// From a strategy and its parameters to the folder that one etcd cluster's snapshots are in.
import type * as z from 'zod';
import { type Original, S3_KEYS } from '../../constructs/base/generated-secret';
import { inClusterStoreAddress } from '../../constructs/stores/in-cluster-store';
import { isAmazonS3 } from '../../core/amazon';
import { KINDS } from '../../core/manifest';
import { fitName } from '../../core/names';
import { type Problem, show } from '../../core/problem';
import type { SnapshotFolder } from '../../upstream/etcd/etcd-manifest';
import { refuseIf } from '../checks/problems';
import { line } from '../fields/fields';
import { looksLikeAccessKey, objectName } from '../fields/names';
import type { Environment } from '../schema/environment';
import type { EtcdStrategy } from '../schema/etcd-strategy';
import { entryOf } from '../schema/references';
import { kindOf, type Store } from '../schema/store';
import { expand, type TemplateContext } from '../schema/template';
import { bucket, endpoint, folder } from '../store-kinds/store-fields';
import { storeOf } from './archive-location';

export interface Destination {
  readonly strategy: string;
  readonly parameters: Readonly<Record<string, string>>;
}

export interface SnapshotPlace {
  readonly folder: SnapshotFolder;
  readonly storeName?: string;
  /** What the folder's Secret is made from, when the keys are in another namespace. */
  readonly keysFrom?: Original;
  /** The file names only the keys that write there, and those stay in their namespace. */
  readonly lacksReadOnly?: boolean;
}

/** The name of an etcd cluster's identity in an in-cluster store. */
export const etcdIdentityName = (cluster: string): string => `etcd:${cluster}`;

const TEXTS = {
  bucket,
  endpoint,
  key: folder,
  region: line,
  credentialsSecret: objectName,
  readOnlySecret: objectName,
};
type Texts = Partial<Record<keyof typeof TEXTS, string>>;

function contextOf(environment: Environment, name: string, use: Destination): TemplateContext {
  const { namespace, version, members, storage } = entryOf(environment.etcd, name);
  const storageClassName = 'storageClass' in storage ? storage.storageClass : undefined;
  const spec = { version, replicas: members, storage: { size: storage.size, storageClassName } };
  return {
    application: { ...KINDS.etcdCluster, metadata: { name, namespace }, spec },
    parameters: use.parameters,
  };
}

function invalid(text: string, [issue]: z.core.$ZodIssue[]): string {
  const reason = issue?.code === 'custom' ? `, which ${issue.message}` : `; ${issue?.message}`;
  return `renders ${looksLikeAccessKey(text) ? 'a credential' : show(text)}${reason}`;
}

function expandAll(
  { s3 }: EtcdStrategy,
  context: TemplateContext,
  report: (field: string, fault: string) => void,
): Texts {
  const texts: Texts = {};
  for (const field of Object.keys(TEXTS) as (keyof Texts)[]) {
    const template = s3[field];
    if (template === undefined) continue;
    const result = expand(template, context);
    if ('fault' in result) {
      report(field, result.fault);
      continue;
    }
    const { data, error } = TEXTS[field].safeParse(result.text);
    if (error) report(field, invalid(result.text, error.issues));
    texts[field] = data;
  }
  return texts;
}

function unusable(store: Store, { s3 }: EtcdStrategy): string | undefined {
  if (store.kind === 'in-cluster') {
    const given = s3.endpoint ?? s3.credentialsSecret ?? s3.readOnlySecret;
    if (given === undefined) return undefined;
    return 'has its own address and keys; remove "endpoint" and "credentialsSecret" from "s3"';
  }
  const settings = kindOf(store).asS3?.(store);
  if (!settings) {
    return `is of kind "${store.kind}", and the etcd operator speaks only S3; use an "s3" or "in-cluster" store`;
  }
  if (settings.endpointCA) {
    return 'has an endpointCA, which the etcd operator cannot be given; use an endpoint with a public certificate';
  }
  const { accessKeyId = S3_KEYS.id, secretAccessKey = S3_KEYS.secret } = settings.keys ?? {};
  const usual = accessKeyId === S3_KEYS.id && secretAccessKey === S3_KEYS.secret;
  const storeHasOne = settings.credentialsSecret && usual && !settings.keys?.sessionToken;
  if (s3.credentialsSecret || storeHasOne) return undefined;
  return `has no Secret with just ${S3_KEYS.id} and ${S3_KEYS.secret}, which the etcd operator needs; name one in "s3.credentialsSecret"`;
}

/** What is wrong with a strategy whoever uses it. */
export function strategyProblems(environment: Environment, name: string): Problem[] {
  const strategy = entryOf(environment.etcdStrategies, name);
  const path = `etcdStrategies.${name}`;
  if (strategy.store === undefined) {
    const message = 'is missing; give it, or name a "store" beside "s3"';
    return (['bucket', 'credentialsSecret'] as const).flatMap((field) =>
      refuseIf(strategy.s3[field] === undefined, `${path}.s3.${field}`, message),
    );
  }
  const fault = unusable(entryOf(environment.stores, strategy.store), strategy);
  return refuseIf(fault, `${path}.store`, `${show(strategy.store)} ${fault}`);
}

/** Where `owner` keeps its snapshots under a strategy, as the cluster `reader` reaches them. */
export function locateSnapshots(
  environment: Environment,
  { owner, reader }: { readonly owner: string; readonly reader: string },
  use: Destination,
): SnapshotPlace | Problem[] {
  const problems = strategyProblems(environment, use.strategy);
  const strategy = entryOf(environment.etcdStrategies, use.strategy);
  const given = expandAll(strategy, contextOf(environment, owner, use), (field, fault) => {
    const path = `etcdStrategies.${use.strategy}.s3.${field}`;
    problems.push({ path, message: `for etcd.${owner}, ${fault}` });
  });
  if (problems.length > 0) return problems;

  const { store: storeName } = strategy;
  const store = storeName === undefined ? undefined : storeOf(environment, storeName);
  const s3 = store && kindOf(store).asS3?.(store);
  const inCluster = store?.kind === 'in-cluster' ? store : undefined;
  const address = inCluster && inClusterStoreAddress(storeName ?? '', inCluster.namespace);
  const home = entryOf(environment.etcd, owner).namespace;
  const keys = {
    namespace: inCluster?.namespace ?? home,
    name: address?.keysSecret ?? given.credentialsSecret ?? s3?.credentialsSecret ?? '',
  };
  const isBeside = keys.namespace === entryOf(environment.etcd, reader).namespace;
  const readOnly = given.readOnlySecret ?? s3?.readOnlySecret;
  const keysFrom = address
    ? { ...keys, name: address.identitiesSecret, identity: etcdIdentityName(reader) }
    : readOnly === undefined
      ? undefined
      : { ...keys, name: readOnly, insteadOf: keys.name };
  const region = given.region ?? s3?.region;
  const url =
    address?.endpoint ??
    given.endpoint ??
    s3?.endpoint ??
    `https://s3.${region ? `${region}.` : ''}amazonaws.com`;
  const key = given.key ?? `${environment.name}/${home}/${owner}`;
  return {
    storeName,
    ...(!isBeside && { keysFrom, lacksReadOnly: !keysFrom }),
    folder: {
      endpoint: url,
      bucket: given.bucket ?? (s3 ?? inCluster)?.bucket ?? '',
      prefix: [store?.path, key].filter(Boolean).join('/'),
      ...(region && { region }),
      forcePathStyle: strategy.s3.forcePathStyle ?? !/\.amazonaws\.com(\.cn)?$/.test(url),
      credentialsSecret: isBeside
        ? keys.name
        : fitName(`${reader}-etcd-${inCluster ? keys.name : 'source-keys'}`),
    },
  };
}

/** Equal for two spellings of one folder. */
export function folderIdentity({ endpoint, bucket, prefix }: SnapshotFolder): string {
  const host = URL.parse(endpoint)?.host ?? endpoint;
  // A bucket's name is unique across Amazon's regions.
  return `${isAmazonS3(endpoint) ? 'amazonaws.com' : host}/${bucket}/${prefix}`;
}
