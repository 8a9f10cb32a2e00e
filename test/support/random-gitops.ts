import { type Dice, noted } from './random-parts';

export function gitopsSections(dice: Dice): Record<string, unknown> {
  const { some, pick, flag } = dice;
  const shared = some({ path: pick('./clusters/', 'manifests', '.'), namespace: 'delivery' });
  const flux = some({
    source: some({ kind: pick('GitRepository', 'OCIRepository'), name: 'tree', namespace: 'git' }),
    interval: '1h30m',
    retryInterval: '30s',
    timeout: '20m',
    substitute: { BUCKET: 'backups' },
    substituteFrom: [{ kind: pick('ConfigMap', 'Secret'), name: 'settings', optional: flag() }],
    overrides: noted('Kustomization', dice),
  });
  const argocd = some({
    targetRevision: 'main',
    project: 'data',
    overrides: noted('Application', dice),
  });
  return some({
    gitops: pick<object>(
      { kind: 'flux', ...shared, ...flux },
      { kind: 'argocd', repoURL: 'git@example.org:team/gitops.git', ...shared, ...argocd },
    ),
  });
}
