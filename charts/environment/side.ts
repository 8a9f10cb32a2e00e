import * as z from 'zod';
import type { BundleReference } from '../../constructs/base/upstream-bundle';
import { groupBy } from '../../core/group-by';
import { describeObject, type Fields, isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge, unlessEmpty } from '../../core/merge';
import { shortHash } from '../../core/names';
import { fieldsAt, listAt } from '../../core/path';
import type { Rendering, Unit } from '../plans/rendering';
import type { ReplicaPlan } from '../plans/replica-plan';
import { RECOVERY_LIMITS } from '../postgres/checks/recovery-limits';
import { undecidedClusters } from '../postgres/checks/synchronous';
import { unrenderedSettings } from './unrendered-settings';

/** Leaves out what may change after the restore has run, such as checks and timeouts. */
const recordedEntry = z.object({
  id: z.string(),
  mode: z.string().optional(),
  to: z.union([z.string(), z.record(z.string(), z.string())]).optional(),
  from: z.string().optional(),
  copyOf: z.string().optional(),
  backTo: z.string().optional(),
  upgradeTo: z.number().optional(),
});

export type RecordedEntry = z.output<typeof recordedEntry>;

const names = z.array(z.string());
const fields = z.record(z.string(), z.unknown());

/** Of one database, etcd cluster or replica. */
const ownerFacts = z.object({
  /** `copyOf`, then `restores`. */
  history: z.array(recordedEntry).optional(),
  retire: names.optional(),
  discardSchemas: names.optional(),
  rollout: z.object({ token: z.string(), promote: z.string().optional() }).optional(),
  /** A failover can lose commits, and the file does not say that this is accepted. */
  lacksDurabilityChoice: z.literal(true).optional(),
  skipsBackupBeforeChange: z.literal(true).optional(),
  /** A digest of each of `checks`, those of single restores too. */
  checks: names.optional(),
  /** How a replica's copies are made, with a digest for their Cluster. */
  plan: fields.optional(),
});

export type OwnerFacts = Readonly<z.output<typeof ownerFacts>>;

const target = z.object({ kind: z.string(), name: z.string().optional() });
const patch = z.union([z.object({ target, merge: fields }), z.object({ target, set: fields })]);
const bundle: z.ZodType<BundleReference> = z.object({
  url: z.string(),
  mirrorPath: z.string(),
  patches: z.array(patch),
});

export const FACTS_FILE = 'review.json';

/** What the objects do not show. The tree keeps it in `FACTS_FILE`, so it is a stored format. */
export const factsFormat = z.object({
  version: z.literal(1),
  acceptLoss: names,
  bundles: z.array(bundle),
  context: z.string().optional(),
  /** The public key, or `false`. */
  recoveryKey: z.union([z.string(), z.literal(false)]).optional(),
  /** How each requested Secret is made, by `namespace/name`. */
  secrets: z.record(z.string(), z.string()).optional(),
  /** By names such as `database shop/orders`. Those with nothing to say are left out. */
  holders: z.record(z.string(), ownerFacts).optional(),
  /** The objects that the file spells out, under `objects` or `before`. */
  given: names.optional(),
  /** By object, a digest of the overrides that were merged into it. */
  overridden: z.record(z.string(), z.string()).optional(),
  unrendered: z.record(z.string(), z.record(z.string(), z.string())).optional(),
  /** What `keelson synth` warned of. */
  warnings: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
});

export type Facts = Readonly<z.output<typeof factsFormat>>;

/** One side of a comparison: an environment as rendered, as committed, or as deployed. */
export interface Side {
  readonly name: string;
  readonly objects: readonly Manifest[];
  /** The live cluster has none. */
  readonly facts?: Facts;
}

const digests = (items: readonly unknown[]): string[] | undefined =>
  unlessEmpty(items.map((item) => shortHash(JSON.stringify(item))));

/** Without what the objects and the other facts show. */
function planFacts(plan: ReplicaPlan): Fields {
  const { objects, owner, objectives, checks, discardSchemas, persistentSchemas, ...rest } = plan;
  const template = objects.find((object) => isKind(object, KINDS.cluster));
  const { imageName: image, resources, ...spec } = fieldsAt(template, 'spec');
  // Those follow the source's, and the size is in the plan.
  const parameters = Object.fromEntries(RECOVERY_LIMITS.map((name) => [name, null]));
  const others = merge(spec, { storage: { size: null }, postgresql: { parameters } });
  return { ...rest, image, resources, cluster: digests([others])?.[0] };
}

function ownersOf(rendering: Rendering): Record<string, OwnerFacts> {
  const { environment, etcd, replicas } = rendering;
  const undecided = undecidedClusters(rendering);
  const databases = Object.entries(environment.databases).map(([name, database]) => {
    const { namespace, copyOf, restores, retire, rollout, backup } = database;
    const source = copyOf?.database ?? copyOf?.archive?.serverName;
    const entries = [...(copyOf ? [{ ...copyOf, mode: 'copy', copyOf: source }] : []), ...restores];
    const history = entries.map((entry) => recordedEntry.parse(entry));
    const lacks = undecided.has(name) || undefined;
    const facts = {
      history,
      retire,
      rollout,
      lacksDurabilityChoice: lacks,
      skipsBackupBeforeChange: (backup && !backup.beforeChange) || undefined,
      checks: digests([
        ...database.checks,
        ...entries.flatMap(({ id, ...entry }) =>
          listAt(entry, 'checks').map((check) => [id, check]),
        ),
      ]),
    };
    return [`database ${namespace}/${name}`, facts] as const;
  });
  const clusters = etcd.map(({ name, namespace, history: changes }) => {
    const history = changes.map(({ id, mode, snapshot }) => ({
      id,
      mode,
      to: { snapshot },
      copyOf: mode === 'copy' ? environment.etcd[name]?.copyOf?.etcd : undefined,
    }));
    return [`etcd ${namespace}/${name}`, { history }] as const;
  });
  const plans = new Map(rendering.sync.replicas.map((plan) => [plan.key, planFacts(plan)]));
  const copies = replicas.map(({ key, name, namespace, discardSchemas, checks }) => {
    const facts = { discardSchemas, checks: digests(checks), plan: plans.get(key) };
    return [`replica ${namespace}/${name}`, facts] as const;
  });
  return Object.fromEntries<OwnerFacts>(
    [...databases, ...clusters, ...copies].filter(([, facts]) =>
      Object.values<unknown>(facts)
        .flat()
        .some((fact) => fact !== undefined),
    ),
  );
}

function overriddenIn(units: readonly Unit[]): Record<string, string> | undefined {
  const all = units.flatMap((unit) => unit.overridden ?? []);
  if (all.length === 0) return undefined;
  const byObject = [...groupBy(all, ({ object }) => object)];
  return Object.fromEntries(
    byObject.map(([object, its]) => [object, shortHash(JSON.stringify(its))]),
  );
}

export function sideOf(rendering: Rendering): Side {
  const { environment, units, reconcilers } = rendering;
  const secrets = units
    .flatMap((unit) => unit.secrets)
    .map(({ namespace, name, recipe }) => [`${namespace}/${name}`, recipe.kind] as const);
  const facts: Facts = {
    version: 1,
    acceptLoss: environment.acceptLoss,
    bundles: units.flatMap((unit) => unit.bundles),
    context: environment.target.context,
    recoveryKey: environment.recoveryKey ?? false,
    secrets: Object.fromEntries(secrets),
    holders: ownersOf(rendering),
    given: units
      .filter(
        ({ path, role }) => role === 'support' && /^objects$|^databases\..*\.before$/.test(path),
      )
      .flatMap(({ objects }) => objects.map(describeObject)),
    overridden: overriddenIn([...units, ...reconcilers]),
    unrendered: unrenderedSettings(environment),
    warnings: rendering.warnings.map(({ path, message }) => ({ path, message })),
  };
  return {
    name: environment.name,
    objects: [...units, ...reconcilers].flatMap((unit) => unit.objects),
    // The round trip drops what is undefined, so that these equal the ones read from a tree.
    facts: JSON.parse(JSON.stringify(facts)) as Facts,
  };
}
