// Imports point one way: a folder may import those before it in this list, and none after it.
const below = (layer, subjects) => subjects.split(' ').map((subject) => `${layer}/${subject}`);
const FOLDERS = [
  'core',
  ...below('upstream', 'generated kubernetes postgres cnpg etcd'),
  'health',
  ...below(
    'constructs',
    'base operators stores postgres etcd replicas policies monitoring gitops apps',
  ),
  ...below(
    'charts',
    'fields store-kinds schema plans units checks stores network monitoring platform postgres etcd',
  ),
  ...below('charts', 'apps replicas worklist gitops environment'),
  ...below('project', 'network files synth init'),
  ...below('operations', 'kubernetes session runtime gitops records journal'),
  ...below('operations/postgres', 'sql archive wal undo physical'),
  ...below('operations', 'secrets restore-common'),
  ...below(
    'operations/postgres',
    'cluster disks backup restore upgrade manage-archives psql rollout adopt',
  ),
  ...below('operations', 'etcd engines replicas first-start pending-changes'),
  ...below('operations', 'status evidence doctor repair connect'),
  'review',
  'stacks',
  'cli',
];
const PURE = '^(core|upstream|health|constructs|charts)/';

const anyOf = (folders) => `^(${folders.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycle', {}, { circular: true }),
    ...FOLDERS.slice(0, -1).map((folder, at) =>
      forbid(
        'imports-point-one-way',
        { path: anyOf([folder]) },
        { path: anyOf(FOLDERS.slice(at + 1)) },
      ),
    ),
    forbid('folder-is-not-listed', { pathNot: [anyOf(FOLDERS), '^index.ts'] }, {}),
    forbid('only-stacks-imports-pulumi', { pathNot: '^stacks/' }, { path: '@pulumi/' }),
    forbid('rendering-is-pure', { path: PURE }, { dependencyTypes: ['core'], pathNot: 'crypto' }),
    forbid('rendering-is-pure', { path: PURE }, { path: '@kubernetes/' }),
    forbid(
      'only-sources-read-files',
      { path: '^review/(?!sources/)' },
      { path: '^(project|operations)/' },
    ),
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules|^dist/' } },
};
