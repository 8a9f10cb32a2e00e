// The objects with which Flux or Argo CD applies the tree. Pulumi never sees them.
import type { Construct } from 'constructs';
import { ArgoApplication } from '../../constructs/gitops/argo-application';
import { FluxKustomization } from '../../constructs/gitops/flux-kustomization';
import { isKind, KINDS } from '../../core/kinds';
import type { Fields } from '../../core/manifest';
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

interface Layout {
  readonly root: { readonly name: string; readonly path: string };
  readonly units: readonly Unit[];
  name(unit: string): string;
  path(unit: string): string;
}

type Charts = Record<keyof typeof GITOPS_FOLDERS, (chart: Construct) => void>;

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

function fluxCharts(settings: FluxSettings, layout: Layout): Charts {
  const addUnit = (chart: Construct, unit: Unit): void => {
    // Objects that depend on a hibernated Cluster never become ready, so only the server is checked.
    const servers = unit.objects.filter((object) =>
      [KINDS.cluster, KINDS.etcdCluster].some((type) => isKind(object, type)),
    );
    new FluxKustomization(chart, unit.name, {
      ...settings,
      name: layout.name(unit.name),
      path: layout.path(unit.name),
      // A unit waits for the root, so it never applies a commit with the previous commit's settings.
      dependsOn: [layout.root.name, ...unit.dependsOn.map(layout.name)],
      orphans: outlivesItsReconciler(unit),
      awaits: servers.length > 0 ? servers : 'everything',
      postBuild: postBuild(settings, unit),
    });
  };
  const root = { ...settings, ...layout.root, orphans: true, awaits: [] };
  return {
    root: (chart) => new FluxKustomization(chart, 'Root', root),
    units: (chart) => layout.units.forEach((unit) => addUnit(chart, unit)),
  };
}

function argoCharts(settings: ArgoSettings, layout: Layout): Charts {
  const waves = new Map<string, number>();
  const addUnit = (chart: Construct, unit: Unit): void => {
    const wave = Math.max(-1, ...unit.dependsOn.map((name) => waves.get(name) ?? 0)) + 1;
    waves.set(unit.name, wave);
    new ArgoApplication(chart, unit.name, {
      ...settings,
      name: layout.name(unit.name),
      path: layout.path(unit.name),
      orphans: outlivesItsReconciler(unit),
      wave,
    });
  };
  const root = { ...settings, ...layout.root, orphans: true };
  return {
    root: (chart) => new ArgoApplication(chart, 'Root', root),
    units: (chart) => layout.units.forEach((unit) => addUnit(chart, unit)),
  };
}

/** One Kustomization or Application for each unit, and a root, as two more folders of the tree. */
export function reconcilerUnits(
  environment: Environment,
  units: readonly Unit[],
  report: (problem: Problem) => void,
): readonly Unit[] {
  const { gitops } = environment;
  if (!gitops) return [];
  const name = (unit: string): string => fitName(`${environment.name}-${unit}`);
  const path = (unit: string): string =>
    [gitops.path, environment.name, unit].filter(Boolean).join('/');
  const root = { name: name(GITOPS_FOLDERS.units), path: path(GITOPS_FOLDERS.units) };
  const layout = { root, units, name, path };
  const charts = gitops.kind === 'flux' ? fluxCharts(gitops, layout) : argoCharts(gitops, layout);
  const builder = new UnitBuilder(environment);
  builder.add({ name: GITOPS_FOLDERS.root, path: 'gitops' }, charts.root);
  builder.add({ name: GITOPS_FOLDERS.units, path: 'gitops' }, charts.units);
  return applyOverrides(builder.units, gitops.overrides, 'gitops.overrides', report);
}
