import { ApiError, type Selection } from '../../../operations/kubernetes/api';

/** Never changed in place, so a snapshot of the server shares its objects. */
export type Stored = any;

const keyOf = (name: string, namespace = ''): string => `${namespace}/${name}`;
// In Jest's sandbox, looking up a global costs more than the call.
const { isArray } = Array;
const { stringify } = JSON;
const isMap = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !isArray(value);

/** RFC 7386. Returns `base` itself when nothing changes. */
function mergePatch(base: any, patch: any): any {
  if (!isMap(patch)) {
    const same = typeof patch === 'object' && stringify(base) === stringify(patch);
    return same ? base : patch;
  }
  let merged = isMap(base) ? base : {};
  for (const key in patch) {
    if (patch[key] === merged[key] || patch[key] === undefined) continue;
    const value = patch[key] === null ? undefined : mergePatch(merged[key], patch[key]);
    if (value === merged[key]) continue;
    const { [key]: _replaced, ...others } = merged;
    merged = value === undefined ? others : { ...merged, [key]: value };
  }
  return merged;
}

function matches({ metadata: { labels = {} } }: Stored, selector: Selection['labels']): boolean {
  if (typeof selector === 'string') {
    return selector.split(',').every((term) => {
      const [key = '', value] = term.split('=');
      return value === undefined ? key in labels : labels[key] === value;
    });
  }
  for (const key in selector) if (labels[key] !== selector[key]) return false;
  return true;
}

export interface Surroundings {
  now(): number;
  /** Throws to refuse. `before` is absent for a new object. */
  admit(object: Stored, before?: Stored): void;
}

/** Objects with UIDs, resource versions, preconditions, finalizers and owners. */
export class ApiServer {
  private readonly kinds = new Map<string, Map<string, Stored>>();
  private serial = 0;

  constructor(private readonly surroundings: Surroundings) {}

  copyFrom(other: ApiServer): void {
    for (const [kind, objects] of other.kinds) this.kinds.set(kind, new Map(objects));
    this.serial = other.serial;
  }

  /** The loss of the whole Kubernetes cluster. */
  forgetEverything(): void {
    this.kinds.clear();
  }

  get(kind: string, name: string, namespace?: string): Stored | undefined {
    return this.kinds.get(kind)?.get(keyOf(name, namespace));
  }

  find({ kind, metadata }: Stored): Stored | undefined {
    return this.get(kind, metadata.name, metadata.namespace);
  }

  list(kind: string, { namespace, labels }: Selection = {}): Stored[] {
    const found = [];
    for (const object of this.kinds.get(kind)?.values() ?? []) {
      if (namespace && object.metadata.namespace !== namespace) continue;
      if (matches(object, labels)) found.push(object);
    }
    return found;
  }

  everything(): Stored[] {
    return [...this.kinds.values()].flatMap((objects) => [...objects.values()]);
  }

  create(manifest: Stored, dryRun = false): Stored {
    const { kind, metadata } = manifest;
    this.surroundings.admit(manifest);
    if (this.find(manifest)) throw new ApiError(409, `${kind} "${metadata.name}" already exists`);
    const identity = {
      uid: `uid-${++this.serial}`,
      generation: 1,
      creationTimestamp: new Date(this.surroundings.now()).toISOString(),
    };
    const object = { ...manifest, metadata: { ...metadata, ...identity } };
    return dryRun ? object : this.store(object);
  }

  patch(target: Stored, fields: any): Stored {
    const live = this.find(target);
    const what = `${target.kind} "${target.metadata.name}"`;
    if (!live) throw new ApiError(404, `${what} not found`);
    const version = fields.metadata?.resourceVersion;
    if (version && version !== live.metadata.resourceVersion)
      throw new ApiError(409, `${what}: the object has been modified`);
    if (target.metadata.uid && target.metadata.uid !== live.metadata.uid)
      throw new ApiError(422, `${what} is invalid: metadata.uid: field is immutable`);
    let next = mergePatch(live, fields);
    // As in Kubernetes, a write that changes nothing leaves the resource version as it is.
    if (next === live) return live;
    this.surroundings.admit(next, live);
    if (next.spec !== live.spec)
      next = mergePatch(next, { metadata: { generation: live.metadata.generation + 1 } });
    return this.store(next);
  }

  /** Returns whether this call is the one that deleted it. */
  delete(target: Stored, unchanged = false, isGuarded?: (live: Stored) => boolean): boolean {
    const live = this.find(target);
    if (!live) return false;
    const { uid, resourceVersion } = target.metadata;
    if (uid !== live.metadata.uid) throw new ApiError(409, 'Precondition failed: UID');
    if (unchanged && resourceVersion !== live.metadata.resourceVersion)
      throw new ApiError(409, 'Precondition failed: ResourceVersion');
    if (isGuarded?.(live)) throw new ApiError(403, `admission denied deleting this ${live.kind}`);
    if (live.metadata.deletionTimestamp) return false;
    const deletionTimestamp = new Date(this.surroundings.now()).toISOString();
    this.store(mergePatch(live, { metadata: { deletionTimestamp } }));
    return true;
  }

  /** Deletes one level of the objects whose owner is gone. */
  collectGarbage(): void {
    const orphans = [];
    for (const objects of this.kinds.values()) {
      for (const object of objects.values()) {
        const owner = object.metadata.ownerReferences?.[0];
        const live = owner && this.get(owner.kind, owner.name, object.metadata.namespace);
        if (owner && live?.metadata.uid !== owner.uid) orphans.push(object);
      }
    }
    for (const orphan of orphans) this.delete(orphan);
  }

  private store(next: Stored): Stored {
    const { kind, metadata } = next;
    const object = { ...next, metadata: { ...metadata, resourceVersion: String(++this.serial) } };
    const objects = this.kinds.get(kind) ?? new Map<string, Stored>();
    const key = keyOf(metadata.name, metadata.namespace);
    if (metadata.deletionTimestamp && !metadata.finalizers?.length) objects.delete(key);
    else this.kinds.set(kind, objects.set(key, object));
    return object;
  }
}

export function ownedBy({ kind, metadata: { name, uid } }: Stored): object[] {
  return [{ kind, name, uid }];
}
