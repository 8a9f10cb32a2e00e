import type { OwnerFacts, Side } from '../charts/environment/side';
import { withAddresses } from '../charts/units/flux-substitution';
import { KUSTOMIZATION } from '../constructs/gitops/flux-kustomization';
import { groupBy } from '../core/group-by';
import {
  apiGroup,
  describeObject,
  isKind,
  KINDS,
  type Manifest,
  type ObjectType,
} from '../core/manifest';
import { ANNOTATIONS } from '../core/names';
import { fieldsAt } from '../core/path';
import { withListDefaults } from '../upstream/cnpg/list-defaults';
import { ownerStoredIn } from './data-owners';
import { Edit } from './edit';

const identityOf = (object: Manifest): string => `${apiGroup(object)} ${describeObject(object)}`;
const databaseOf = (object: Manifest): string | undefined =>
  isKind(object, KINDS.cluster) ? ownerStoredIn(object)?.title : undefined;

/** A live side also has Clusters that are never rendered: replicas' copies, and predecessors. */
function inService({ objects, facts }: Side, other: readonly Manifest[]): readonly Manifest[] {
  if (facts) return objects;
  const rendered = new Set(other.map(identityOf));
  const rank = (cluster: Manifest): number =>
    (cluster.metadata.annotations?.[ANNOTATIONS.supersededBy] ? 2 : 0) +
    (rendered.has(identityOf(cluster)) ? 0 : 1);
  const serving = new Set(
    [...groupBy(objects, databaseOf).values()].map(
      (clusters) => clusters.toSorted((one, next) => rank(one) - rank(next))[0],
    ),
  );
  return objects.filter((object) => !isKind(object, KINDS.cluster) || serving.has(object));
}

/** As Flux applies them: a new value of a variable changes each object that holds it. */
export function asApplied(objects: readonly Manifest[]): Manifest[] {
  const values = new Map(
    objects
      .filter((object) => isKind(object, KUSTOMIZATION))
      .flatMap((object) => Object.entries(fieldsAt(object, 'spec.postBuild.substitute')))
      .map(([name, value]) => [name, String(value)]),
  );
  // To spell out a default changes nothing.
  return objects.map((object) =>
    withListDefaults(values.size > 0 ? withAddresses(object, values) : object),
  );
}

/** Pairs by name, and then the remaining Clusters by database, since a switch renames them. */
function pair(base: readonly Manifest[], head: readonly Manifest[]): Edit[] {
  const earlier = new Map<Manifest, Manifest>();
  const unmatched = new Set(base);
  for (const keyOf of [identityOf, databaseOf]) {
    const candidates = groupBy([...unmatched], keyOf);
    for (const after of head) {
      const before = earlier.has(after) ? undefined : candidates.get(keyOf(after) ?? '')?.shift();
      if (!before) continue;
      earlier.set(after, before);
      unmatched.delete(before);
    }
  }
  // A removed namespace is reported after its contents, which matter more.
  const lateness = (object: Manifest): number => Number(isKind(object, KINDS.namespace));
  const removed = [...unmatched].sort((one, other) => lateness(one) - lateness(other));
  return [
    ...head.map((after) => new Edit(after, earlier.get(after), after)),
    ...removed.map((before) => new Edit(before, before, undefined)),
  ];
}

/** The base and the head, object by object. The unchanged ones are here too, for rules to look at. */
export class Comparison {
  readonly edits: readonly Edit[];
  /** By data owner: why its objects come or go, as in `the removal of database shop/orders`. */
  readonly causes = new Map<string, string>();
  private readonly given: ReadonlySet<string>;
  private readonly byOwner: ReadonlyMap<string, Edit[]>;
  private readonly byName: ReadonlyMap<string, Edit[]>;

  constructor(
    readonly base: Side | undefined,
    readonly head: Side | undefined,
  ) {
    const [before = [], after = []] = [base?.objects, head?.objects];
    this.edits = pair(
      asApplied(base ? inService(base, after) : []),
      asApplied(head ? inService(head, before) : []),
    );
    this.given = new Set([base, head].flatMap((side) => side?.facts?.given ?? []));
    this.byOwner = groupBy(this.edits, ({ title }) => title);
    this.byName = groupBy(this.edits, ({ object }) => identityOf(object));
  }

  ofKind(type: ObjectType, action?: Edit['action']): Edit[] {
    return this.edits.filter(
      (edit) => isKind(edit.object, type) && edit.action === (action ?? edit.action),
    );
  }

  /** Whether the user wrote the object, so that it may hold anything. */
  isGiven({ object }: Edit): boolean {
    return this.given.has(describeObject(object));
  }

  /** Whether Keelson alone made this edit. A rule that trusts what Keelson renders asks first. */
  isDerived(edit: Edit): boolean {
    const [was, is] = [this.base, this.head].map(
      (side) => side?.facts?.overridden?.[describeObject(edit.object)],
    );
    return !this.isGiven(edit) && (!edit.after || was === is);
  }

  isRemoved(owner: string): boolean {
    return this.causes.get(owner) === `the removal of ${owner}`;
  }

  partsOf(owner: string, type: ObjectType): Edit[] {
    return this.byOwner.get(owner)?.filter(({ object }) => isKind(object, type)) ?? [];
  }

  find(type: ObjectType, namespace: string | undefined, name: string): Edit | undefined {
    return this.byName.get(identityOf({ ...type, metadata: { namespace, name } }))?.[0];
  }

  /** Undefined for a side without facts, such as a live one. Empty if none is about this owner. */
  factsAbout(owner: string): [base?: OwnerFacts, head?: OwnerFacts] {
    const [was, is] = [this.base?.facts?.holders, this.head?.facts?.holders];
    return [was && (was[owner] ?? {}), is && (is[owner] ?? {})];
  }
}
