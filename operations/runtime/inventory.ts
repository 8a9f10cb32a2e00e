// One look at a cluster, whose cost depends on the kinds and not on how many databases there are.
import type { Rendering } from '../../charts/plans/rendering';
import type { Manifest, ObjectType } from '../../core/manifest';
import { ApiError, type ClusterApi, type Live, type Selection } from '../kubernetes/api';
import type { Session } from '../session/session';

/** A kind to list. Give Secrets and ConfigMaps a selector or a namespace. */
export type Listed = ObjectType & Selection;

export interface Unread {
  readonly kind: string;
  readonly why: string;
}

export interface Inventory {
  /**
   * Undefined when it could not be read, and empty when the kind is not installed. For a user who
   * may not list the whole cluster, it holds only what is in the environment's namespaces.
   * A kind that was listed more than once is told apart by its selector and namespace.
   */
  all<T extends Manifest = Manifest>(type: Listed): Live<T>[] | undefined;
  /** The same for one namespace, which may have been read although another was not. */
  within<T extends Manifest = Manifest>(type: Listed, namespace: string): Live<T>[] | undefined;
  readonly unread: readonly Unread[];
}

/** One kind may be listed under several selectors. */
const eachOnce = (all: readonly Unread[]): Unread[] => [
  ...new Map(all.map((item) => [`${item.kind} ${item.why}`, item])).values(),
];

interface Listing {
  readonly type: Listed;
  readonly objects: Live[];
  /** Without a namespace, nothing of the kind was read. */
  readonly gaps: { readonly namespace?: string; readonly why: string }[];
}

/** Asked for in a namespace, these answer 404, which would read as "there are none". */
const WITHOUT_NAMESPACE = [
  /^(Node|Namespace|PersistentVolume|CustomResourceDefinition|APIService|VolumeAttachment)$/,
  /^(Cluster[A-Z]|Validating|Mutating)|Class$/,
];

const hasNamespace = ({ kind }: Listed): boolean =>
  !WITHOUT_NAMESPACE.some((pattern) => pattern.test(kind));

const LIST_SECONDS = 15;

const keyOf = ({ apiVersion, kind, labels, namespace }: Listed): string =>
  JSON.stringify([apiVersion, kind, labels, namespace]);

export function namespacesOf({ units, environment }: Rendering): string[] {
  const rendered = units.flatMap(({ objects }) =>
    objects.map(({ metadata }) => metadata.namespace),
  );
  const names = [...rendered, environment.operator.namespace];
  return [...new Set(names.filter((name) => name !== undefined))].sort();
}

async function listKind(
  api: ClusterApi,
  type: Listed,
  fallback: readonly string[],
): Promise<Listing> {
  const { apiVersion, kind, labels, namespace } = type;
  try {
    const selection = { labels, namespace, timeoutSeconds: LIST_SECONDS };
    return { type, objects: await api.list({ apiVersion, kind }, selection), gaps: [] };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status !== 403 || fallback.length === 0) {
      return { type, objects: [], gaps: [{ namespace, why: error.message }] };
    }
    const parts = await Promise.all(
      fallback.map((each) => listKind(api, { ...type, namespace: each }, [])),
    );
    const objects = parts.flatMap((part) => part.objects);
    return { type, objects, gaps: parts.flatMap((part) => part.gaps) };
  }
}

/** Lists each kind once, all at the same time, and repeats nothing that fails. */
export async function takeInventory(
  { api }: Pick<Session, 'api'>,
  rendering: Rendering,
  types: readonly Listed[],
  /** Where to look when the whole cluster may not be listed. */
  namespaces: readonly string[] = namespacesOf(rendering),
): Promise<Inventory> {
  const distinct = [...new Map(types.map((type) => [keyOf(type), type])).values()];
  const listings = await Promise.all(
    distinct.map((type) =>
      listKind(api, type, type.namespace || !hasNamespace(type) ? [] : namespaces),
    ),
  );

  const listingOf = (wanted: Listed): Listing => {
    const ofKind = listings.filter(({ type }) => type.kind === wanted.kind);
    const found = ofKind.find(({ type }) => keyOf(type) === keyOf(wanted));
    const listing = found ?? (ofKind.length === 1 ? ofKind[0] : undefined);
    if (!listing) throw new Error(`the inventory has no list of ${keyOf(wanted)}`);
    return listing;
  };
  return {
    all<T extends Manifest>(type: Listed) {
      const { objects, gaps } = listingOf(type);
      return gaps.length > 0 ? undefined : (objects as Live<T>[]);
    },
    within<T extends Manifest>(type: Listed, namespace: string) {
      const { objects, gaps } = listingOf(type);
      if (gaps.some((gap) => (gap.namespace ?? namespace) === namespace)) return undefined;
      return objects.filter(({ metadata }) => metadata.namespace === namespace) as Live<T>[];
    },
    unread: eachOnce(
      listings.flatMap(({ type: { kind }, gaps: [first, ...others] }) => {
        const more = others.length > 0 ? ` (and in ${others.length} more namespaces)` : '';
        return first ? [{ kind, why: `${first.why}${more}` }] : [];
      }),
    ),
  };
}
