// What is wrong with etcd clusters taken together, or with what they run on.
import { compareVersions } from 'compare-versions';
import { gapOf } from '../../core/cron';
import { type Problem, show } from '../../core/problem';
import { duration } from '../../core/time';
import { refuseIf } from '../checks/problems';
import type { Rendering } from '../plans/rendering';
import { etcdRepositoryOf } from '../platform/etcd-images';
import { repeatedBucket } from '../store-kinds/s3';
import { folderIdentity } from '../stores/snapshot-folder';

type Check = (rendering: Rendering) => Problem[];

const OLDEST_OPERATOR = '0.5.4';

const operatorVersion: Check = ({ environment: { etcdOperator } }) => {
  const { version } = etcdOperator;
  const fault = 'can turn a member that lost its disk into an empty cluster that looks healthy';
  const message = `${show(version)} ${fault}; use ${OLDEST_OPERATOR} or later`;
  return refuseIf(compareVersions(version, OLDEST_OPERATOR) < 0, 'etcdOperator.version', message);
};

const commandImage: Check = ({ environment, etcd }) => {
  if (environment.commandImage || !etcd.some((plan) => plan.commandImage)) return [];
  const fault = "is not set, but etcd snapshots and restores run Keelson's own image";
  const message = `${fault}; build its Containerfile, push the image and name it here`;
  return [{ path: 'commandImage', message }];
};

const memberImages: Check = ({ environment, etcd }) =>
  etcd.flatMap(({ name, etcdImage }) => {
    const run = `${etcdRepositoryOf(environment)}:v${environment.etcd[name]?.version}`;
    if (etcdImage === run) return [];
    const fault = `gives etcd.${name} ${show(etcdImage)}, but the operator would run ${show(run)}`;
    return [{ path: 'images.replace', message: `${fault}; replace the repository, with no tag` }];
  });

const ownNames: Check = ({ environment }) =>
  Object.keys(environment.etcd)
    .filter((name) => Object.hasOwn(environment.databases, name))
    .map((name) => ({
      path: `etcd.${name}`,
      message: 'has the name of a database, so commands could not tell them apart; rename one',
    }));

const ownFolders: Check = ({ etcd }) => {
  const owners = new Map<string, string>();
  return etcd.flatMap(({ name, snapshots }) => {
    if (!snapshots) return [];
    const { folder } = snapshots;
    const owner = owners.get(folderIdentity(folder)) ?? name;
    owners.set(folderIdentity(folder), owner);
    const fault = `writes to s3://${folder.bucket}/${folder.prefix} as etcd.${owner} does, so each would prune the other's snapshots`;
    const fix = "put {{ .Application.metadata.name }} in the strategy's key";
    return refuseIf(owner !== name, `etcd.${name}.backup`, `${fault}; ${fix}`);
  });
};

const endpoints: Check = ({ etcd }) =>
  etcd.flatMap(({ name, snapshots }) => {
    const { bucket = '', endpoint } = snapshots?.folder ?? {};
    return repeatedBucket(`etcd.${name}.backup`, bucket, endpoint);
  });

const copiesLogIn: Check = ({ environment: { etcd } }) =>
  Object.entries(etcd).flatMap(([name, { copyOf, auth }]) => {
    if (!copyOf || auth || !etcd[copyOf.etcd]?.auth) return [];
    const fault = `is off, but a snapshot of ${copyOf.etcd} turns it on and would lock the operator out`;
    return [{ path: `etcd.${name}.auth`, message: `${fault}; set it to true` }];
  });

const needsBackup: Check = ({ environment }) =>
  Object.entries(environment.etcd).flatMap(([name, settings]) =>
    (['drill', 'objectives'] as const).flatMap((key) =>
      refuseIf(
        settings[key] && !settings.backup,
        `etcd.${name}.${key}`,
        'needs snapshots, but "backup" is false; name a strategy there, or remove this',
      ),
    ),
  );

const recoveryPoints: Check = ({ environment }) =>
  Object.entries(environment.etcd).flatMap(([name, { backup, objectives }]) => {
    const allowed = objectives?.recoveryPoint;
    if (!backup || allowed === undefined) return [];
    const gap = gapOf([backup.schedule]) / 1000;
    const fault = `is ${duration(allowed)}, but up to ${duration(gap)} pass between snapshots on the schedule ${show(backup.schedule)}`;
    const fix = 'take them more often with "backup.schedule", or allow more';
    return refuseIf(gap > allowed, `etcd.${name}.objectives.recoveryPoint`, `${fault}; ${fix}`);
  });

const CHECKS = [
  operatorVersion,
  commandImage,
  memberImages,
  ownNames,
  ownFolders,
  endpoints,
  copiesLogIn,
  needsBackup,
  recoveryPoints,
];

export const checkEtcd: Check = (rendering) => CHECKS.flatMap((check) => check(rendering));
