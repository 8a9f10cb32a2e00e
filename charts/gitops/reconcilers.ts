// The objects with which Flux or Argo CD applies the tree. Pulumi never sees them.
import type { Construct } from 'constructs';
import { ArgoApplication } from '../../constructs/gitops/argo-application';
import { FluxKustomization } from '../../constructs/gitops/flux-kustomization';
import { type Fields, isKind, KINDS } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { fitName } from '../../core/names';
import type { Problem } from '../../core/problem';
import type { Unit } from '../plans/rendering';
import type { Environment } from '../schema/environment';
import type { ArgoSettings, FluxSettings } from '../schema/gitops';
import { variablesOf } from '../units/flux-substitution';
import { applyOverrides } from '../units/overrides';
import { isProtected } from '../units/protection';
import { UnitBuilder } from '../units/unit-builder';

/** The root object is alone in its folder, and applies the other. */
export const GITOPS_FOLDERS = { root: 'gitops-root', units: 'gitops' } as const;

/** The name of the object that applies a folder of the tree, and that folder in the repository. */
type Locate = (folder: string) => { readonly name: string; readonly path: string };

/** Data that is kept needs its Services, its account, its backups and its operator too. */
function outlivesItsReconciler({ bundles, objects }: Unit): boolean {
  return bundles.length > 0 || objects.some(isProtected);
}

function postBuild(settings: FluxSettings, unit: Unit): Fields | undefined {
  const names = variablesOf(unit);
  if (names.length === 0) return undefined;
  const inline = Object.entries(settings.substitute).filter(([name]) => names.includes(name));
  return {
    substitute: unlessEmpty(Object.fromEntries(inline)),
    substituteFrom: unlessEmpty(settings.substituteFrom),
  };
}

function addKustomizations(
  chart: Construct,
  settings: FluxSettings,
  units: readonly Unit[],
  locate: Locate,
): void {
  for (const unit of units) {
    // Objects that depend on a hibernated Cluster never become ready, so only the server is checked.
    const servers = unit.objects.filter((object) =>
      [KINDS.cluster, KINDS.etcdCluster].some((type) => isKind(object, type)),
    );
    new FluxKustomization(chart, unit.name, {
      ...settings,
      ...locate(unit.name),
      // A unit waits for the root, so it never applies a commit with the previous commit's settings.
      dependsOn: [GITOPS_FOLDERS.units, ...unit.dependsOn].map((folder) => locate(folder).name),
      orphans: outlivesItsReconciler(unit),
      awaits: servers.length > 0 ? servers : 'everything',
      postBuild: postBuild(settings, unit),
    });
  }
}

function addApplications(
  chart: Construct,
  settings: ArgoSettings,
  units: readonly Unit[],
  locate: Locate,
): void {
  const waves = new Map<string, number>();
  for (const unit of units) {
    const wave = Math.max(-1, ...unit.dependsOn.map((name) => waves.get(name) ?? 0)) + 1;
    waves.set(unit.name, wave);
    const orphans = outlivesItsReconciler(unit);
    new ArgoApplication(chart, unit.name, { ...settings, ...locate(unit.name), orphans, wave });
  }
}

/** One Kustomization or Application for each unit, and a root, as two more folders of the tree. */
export function reconcilerUnits(
  environment: Environment,
  units: readonly Unit[],
  report: (problem: Problem) => void,
): readonly Unit[] {
  const { gitops } = environment;
  if (!gitops) return [];
  const locate: Locate = (folder) => ({
    name: fitName(`${environment.name}-${folder}`),
    path: [gitops.path, environment.name, folder].filter(Boolean).join('/'),
  });
  const root = { ...locate(GITOPS_FOLDERS.units), orphans: true };
  const builder = new UnitBuilder(environment);
  builder.add({ name: GITOPS_FOLDERS.root, path: 'gitops' }, (chart) =>
    gitops.kind === 'flux'
      ? new FluxKustomization(chart, 'Root', { ...gitops, ...root, awaits: [] })
      : new ArgoApplication(chart, 'Root', { ...gitops, ...root }),
  );
  builder.add({ name: GITOPS_FOLDERS.units, path: 'gitops' }, (chart) => {
    if (gitops.kind === 'flux') addKustomizations(chart, gitops, units, locate);
    else addApplications(chart, gitops, units, locate);
  });
  return applyOverrides(builder.units, gitops.overrides, 'gitops.overrides', report);
}
