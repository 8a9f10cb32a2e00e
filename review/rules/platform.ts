import type { Facts } from '../../charts/environment/side';
import { PLUGIN_NAME } from '../../constructs/operators/barman-cloud-plugin';
import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import { listAt, valueAt } from '../../core/path';
import { archiveOf } from '../../upstream/cnpg/cluster-manifest';
import { isHibernated, isStandby } from '../../upstream/cnpg/state';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { dataOwnerOf, ownerStoredIn } from '../data-owners';
import { actionOf, type Finding, inWords, type Verdict } from '../edit';
import { diffFields } from '../field-diff';
import { hasOneInstance } from './restarts';

const OPERATOR = 'cloudnative-pg';
const PLUGIN = 'plugin-barman-cloud';
const ALONE = ' (one instance, so it is down meanwhile)';

/** What each project's CRDs define that holds data, and the setting that installs it. */
const INSTALLS: Readonly<Record<string, { setting: string; types: readonly ObjectType[] }>> = {
  [OPERATOR]: { setting: 'operator', types: [KINDS.cluster, KINDS.objectStore] },
  [PLUGIN]: { setting: 'plugin', types: [KINDS.objectStore] },
  'etcd-operator': { setting: 'etcdOperator', types: [KINDS.etcdCluster] },
};

function rolls(
  comparison: Comparison,
  what: string,
  uses: (cluster: Manifest) => boolean,
): Verdict {
  const clusters = comparison
    .ofKind(KINDS.cluster, 'change')
    .map(({ object }) => object)
    .filter((cluster) => !isHibernated(cluster) && uses(cluster));
  if (clusters.length === 0) {
    return { risk: 'safe', message: `${what} No running database of this environment restarts.` };
  }
  const names = clusters.map(
    (cluster) => `${dataOwnerOf(cluster)?.id}${hasOneInstance(cluster) ? ALONE : ''}`,
  );
  return { risk: 'restart', message: `${what} That restarts every instance of ${inWords(names)}.` };
}

function reviewPlugin(comparison: Comparison): void {
  const hasSidecar = (cluster: Manifest): boolean =>
    archiveOf(cluster) !== undefined ||
    (isStandby(cluster) &&
      listAt(cluster, 'spec.externalClusters').some((source) => valueAt(source, 'plugin')));
  for (const edit of comparison.ofKind(KINDS.deployment, 'change')) {
    if (edit.object.metadata.name !== PLUGIN_NAME) continue;
    edit.explain(['spec.template'], (fields) =>
      fields.some(({ path }) => path.includes('[name=SIDECAR_IMAGE]'))
        ? rolls(comparison, "The plugin's sidecar gets a new image.", hasSidecar)
        : {
            risk: 'restart',
            message: 'The plugin restarts. Databases go on running and archiving.',
          },
    );
  }
}

/** By project, with each patch under its target's name, so that a diff can look inside. */
function installsOf({ bundles }: Facts): Map<string, Record<string, unknown[]>> {
  const installs = new Map<string, Record<string, unknown[]>>();
  for (const { url, mirrorPath, patches } of bundles) {
    const [project = ''] = mirrorPath.split('/');
    const install = installs.get(project) ?? {};
    installs.set(project, install);
    (install.urls ??= []).push(url);
    for (const { target, ...patch } of patches) {
      const list = (install[`${target.kind}/${target.name ?? '*'}`] ??= []);
      list.push({ name: `patch ${list.length + 1}`, ...patch });
    }
  }
  return installs;
}

function install({ base }: Comparison, project: string): Verdict {
  const { types = [] } = INSTALLS[project] ?? {};
  const isInUse = base?.objects.some((object) => types.some((type) => isKind(object, type)));
  if (!isInUse) return { risk: 'safe', message: `${project} is installed.` };
  const message = `${project} is installed over the one that runs. No rule knows how the two differ, or what restarts.`;
  return { risk: 'not-assessed', message };
}

function uninstall({ head }: Comparison, project: string): Verdict {
  const { setting, types = [] } = INSTALLS[project] ?? {};
  const users = head?.objects.filter((object) => types.some((type) => isKind(object, type))) ?? [];
  const titles = new Set(
    users.map((user) => (ownerStoredIn(user) ?? dataOwnerOf(user))?.title ?? user.metadata.name),
  );
  if (titles.size === 0) {
    const message =
      `${project} is no longer installed from here. Check that nothing else in the ` +
      'cluster needs it.';
    return { risk: 'not-assessed', message };
  }
  return {
    risk: 'data-loss',
    message:
      `${project} is uninstalled with its CRDs. Deleting those deletes every object of their ` +
      `kinds, which ${inWords([...titles])} cannot run without.`,
    advice:
      `Before "${setting}.external" is applied, hand the CRDs to their new owner so that ` +
      'nothing prunes them.',
    consent: `uninstall ${project}`,
  };
}

/** Upstream's files lack some of a project's objects, which Keelson renders under its name. */
function removeOwnObjects({ edits }: Comparison, project: string): void {
  const names = [project, project.replace(/^plugin-/, '')];
  for (const edit of edits) {
    const isOwn = !edit.title && names.some((name) => edit.object.metadata.name.startsWith(name));
    if (edit.action !== 'remove' || !isOwn || edit.unexplained.length === 0) continue;
    edit.reportWhole({ risk: 'safe', message: `Is part of uninstalling ${project}.` });
  }
}

function update(comparison: Comparison, project: string, fields: readonly FieldChange[]): Verdict {
  // Each instance copies its manager out of that image.
  if (project === OPERATOR && fields.some(({ path }) => path.includes('OPERATOR_IMAGE_NAME'))) {
    return rolls(comparison, 'The operator gets a new image.', () => true);
  }
  if (project === PLUGIN) {
    return {
      risk: 'safe',
      message: "The plugin's definition of an ObjectStore follows its version.",
    };
  }
  const message = `The pods of ${project} restart with new files or settings. Databases go on running.`;
  return { risk: 'restart', message };
}

function reviewInstalls(comparison: Comparison, base: Facts, head: Facts): Finding[] {
  const [was, is] = [installsOf(base), installsOf(head)];
  return [...new Set([...was.keys(), ...is.keys()])].flatMap((project) => {
    const action = actionOf(was.get(project), is.get(project));
    const fields = diffFields(was.get(project), is.get(project));
    if (fields.length === 0) return [];
    let verdict = install(comparison, project);
    if (action === 'remove') {
      verdict = uninstall(comparison, project);
      removeOwnObjects(comparison, project);
    }
    if (action === 'change') verdict = update(comparison, project, fields);
    return [{ ...verdict, object: `Bundle ${project}`, action, fields }];
  });
}

function reviewSecrets({ secrets: was }: Facts, { secrets: is }: Facts): Finding[] {
  if (!was || !is) return [];
  return Object.keys({ ...was, ...is }).flatMap((name): Finding[] => {
    const [before, after] = [was[name], is[name]];
    if (before === after) return [];
    const message =
      after === undefined
        ? 'The Secret is no longer needed. It is not deleted.'
        : after === 'external'
          ? 'The Secret must be provided: what needs it waits until it is there.'
          : 'The Secret is made if it is missing. Its value is never rendered.';
    const fields = diffFields({ recipe: before }, { recipe: after });
    return [
      { risk: 'safe', object: `Secret ${name}`, action: actionOf(before, after), message, fields },
    ];
  });
}

function reviewTarget({ base, head }: Comparison): Finding[] {
  const [before, after] = [base?.facts?.context, head?.facts?.context];
  if (before === undefined || after === undefined || before === after) return [];
  return [
    {
      risk: 'data-loss',
      object: `Environment ${head?.name}`,
      action: 'change',
      message:
        `The context changes from ${before} to ${after}. If that is another cluster, ` +
        'everything starts empty there, and may be deleted in the old one.',
      advice: 'To move, add a second environment whose databases have "copyOf" with an archive.',
      consent: `context ${before} to ${after}`,
      fields: [{ path: 'target.context', before, after }],
    },
  ];
}

const NOTHING: Facts = { version: 1, acceptLoss: [], bundles: [], secrets: {} };

export function reviewPlatform(comparison: Comparison): Finding[] {
  reviewPlugin(comparison);
  if (!comparison.ofKind(KINDS.physicalReplica).some(({ after }) => after)) {
    removeOwnObjects(comparison, 'postgres-restore-operator');
  }
  // A side that is missing has nothing. One that has no facts may have anything.
  const [base, head] = [comparison.base, comparison.head].map((side) =>
    side ? side.facts : NOTHING,
  );
  if (!base || !head) return [];
  return [
    ...reviewTarget(comparison),
    ...reviewInstalls(comparison, base, head),
    ...reviewSecrets(base, head),
  ];
}
