import { PGRO_MANAGED_BY } from '../../constructs/replicas/pgro-replica';
import { ANALYTICS_USER } from '../../core/names';
import { formatPath } from '../../core/path';
import { list, type Problem, show } from '../../core/problem';
import { refuseIf, warnIf, withoutRepeats } from '../checks/problems';
import type { DeclaredReplica } from '../plans/declared-replica';
import {
  connectsToCanopy,
  hasCanopySource,
  installsPgro,
  pgroOwnsWorklist,
} from '../plans/pgro-use';
import type { Environment } from '../schema/environment';
import { replicaFields, uuid } from '../schema/replica';
import { replaceImage } from '../units/images';

function checkOwner(environment: Environment, replicas: readonly DeclaredReplica[]): Problem[] {
  if (!connectsToCanopy(environment, replicas)) return [];
  const single = replicas.find(hasCanopySource);
  const path = single ? `${single.path}.source.canopy` : 'worklist.owner';
  const takesAll = 'connects pgro to canopy, and it then restores the whole worklist';
  const { canopy, worklist } = environment;
  return [
    ...refuseIf(
      !canopy,
      path,
      'needs the address of canopy; add canopy: { url: "https://…" } to the environment',
    ),
    ...refuseIf(
      worklist && !pgroOwnsWorklist(environment),
      path,
      `${takesAll}, which Keelson owns here; set worklist: { owner: "pgro" }, ` +
        'or give this replica a kopiaSecret instead',
    ),
    ...warnIf(
      canopy && !worklist,
      path,
      `${takesAll} too, in namespaces of its own; to confirm that, set worklist: { owner: "pgro" }`,
    ),
  ];
}

const HOW_PGRO_KEEPS =
  `pgro makes "${ANALYTICS_USER}" a superuser for persistent schemas, keeps no dump of them, and ` +
  'drops them when a refresh runs out of time';

/** Nothing outside pgro can stop that, so the file has to accept it. */
function checkConsent(environment: Environment, replicas: readonly DeclaredReplica[]): Problem[] {
  const { mayDropSchemas: given } = environment.replicaOperator;
  if (given === 'all') return [];
  const path = 'replicaOperator.mayDropSchemas';
  const line = (value: unknown): string =>
    `set this under "replicaOperator":\n    "mayDropSchemas": ${JSON.stringify(value)},`;
  if (installsPgro(environment, replicas) && connectsToCanopy(environment, replicas)) {
    const fault = `canopy decides which schemas are persistent, and ${HOW_PGRO_KEEPS} or an entry leaves`;
    return [{ path, message: `${fault}; if they can all be rebuilt, ${line('all')}` }];
  }
  const schemas = new Set(replicas.flatMap(({ persistentSchemas }) => persistentSchemas));
  const lacking = [...schemas].filter((schema) => !given.includes(schema));
  return refuseIf(
    lacking.length > 0,
    path,
    `lacks ${list(lacking)}: ${HOW_PGRO_KEEPS}; restore a database or an archive instead, or, ` +
      `if they can be rebuilt, ${line([...given, ...lacking])}`,
  );
}

function checkLabels({ namespaces }: Environment): Problem[] {
  return Object.entries(namespaces).flatMap(([name, { labels }]) =>
    refuseIf(
      labels?.[PGRO_MANAGED_BY] === 'pgro-canopy',
      formatPath(['namespaces', name, 'labels', PGRO_MANAGED_BY]),
      'lets pgro delete this namespace, with all that is in it; remove the label',
    ),
  );
}

function checkOperator(environment: Environment, replicas: readonly DeclaredReplica[]): Problem[] {
  if (!installsPgro(environment, replicas)) return [];
  const { tailscale, deviceCertificateSecret } = environment.replicaOperator;
  const image = replaceImage(environment, environment.replicaOperator.image);
  return [
    ...warnIf(
      image.endsWith(':latest') || !/[:@][^/]*$/.test(image),
      'replicaOperator.image',
      `${show(image)} can change whenever the pod starts, and the CRDs with it; ` +
        'pin a tag or a digest',
    ),
    ...warnIf(
      connectsToCanopy(environment, replicas) && !tailscale && !deviceCertificateSecret,
      'replicaOperator',
      'has no way to log in to canopy; set "tailscale" or "deviceCertificateSecret"',
    ),
  ];
}

function checkReports(environment: Environment, replicas: readonly DeclaredReplica[]): Problem[] {
  const receivers = {
    'sync.webhooks': Object.keys(environment.sync.webhooks).length > 0,
    'canopy.report': environment.canopy?.report,
  };
  return Object.entries(receivers).flatMap(([path, given]) =>
    warnIf(
      given && replicas.length > 0,
      path,
      'does not cover replicas from kopia or canopy; see "kubectl get ppr -A" for those',
    ),
  );
}

function unhonoured({ replicas, worklist }: Environment, replica: DeclaredReplica): string[] {
  const changed = (setting: 'timeoutMinutes' | 'carryMinutes'): boolean =>
    replica[setting] !== replicaFields[setting].parse(undefined);
  const given = {
    discardSchemas: replica.discardSchemas.length > 0,
    physicalChecks: replica.physicalChecks,
    window: replica.window !== undefined,
    timeoutMinutes: changed('timeoutMinutes'),
    carryMinutes: changed('carryMinutes'),
    // An entry may bring its own, which no setting can remove.
    overdueAfter: (replica.namespaceLabels ? worklist : replica)?.overdueAfter !== undefined,
    reportAs: replicas[replica.key]?.reportAs,
    'placement.priorityClassName': replica.placement?.priorityClassName,
  };
  return Object.entries(given).flatMap(([setting, isGiven]) => (isGiven ? [setting] : []));
}

function checkReplica(environment: Environment, replica: DeclaredReplica): Problem[] {
  const { path, source, schedule, checks } = replica;
  // A worklist has no such settings of its own.
  const figures = replica.namespaceLabels ? `intents.${replica.intent}` : path;
  const { group, server } = 'canopy' in source ? source.canopy : {};
  return [
    ...unhonoured(environment, replica).flatMap((setting) =>
      warnIf(true, `${path}.${setting}`, 'has no effect, since pgro runs this replica; remove it'),
    ),
    ...refuseIf(
      checks.length > 0,
      `${path}.checks`,
      'pgro would call a copy verified without running them; remove them, or restore a database ' +
        'or an archive',
    ),
    ...warnIf(
      schedule.startsWith('* '),
      `${figures}.schedule`,
      `${show(schedule)} is due every minute of its hours; write "H" or a number for the minute`,
    ),
    ...Object.entries({ group, server }).flatMap(([setting, id]) =>
      warnIf(
        id !== undefined && !uuid.safeParse(id).success,
        `${path}.source.canopy.${setting}`,
        `${show(id)} is not a UUID, so no entry will match; use the worklist's "${setting}_id"`,
      ),
    ),
  ];
}

/** `replicas` are those that run on pgro. */
export function checkPgro(
  environment: Environment,
  replicas: readonly DeclaredReplica[],
): Problem[] {
  const checks = [checkOwner, checkConsent, checkLabels, checkOperator, checkReports];
  // The entries of a worklist share their settings, so report each mistake once.
  return withoutRepeats([
    ...checks.flatMap((check) => check(environment, replicas)),
    ...replicas.flatMap((replica) => checkReplica(environment, replica)),
  ]);
}
