import { GenerationPolicy } from '../../constructs/generation-policy';
import { UNIT_NAMES, type UnitBuilder } from './unit-builder';

export function addAdmission(builder: UnitBuilder): void {
  const { environment } = builder;
  if (!environment.admissionPolicy) return;
  const props = {
    name: `keelson-${environment.name}`,
    databases: Object.keys(environment.databases).length > 0,
    etcd: Object.keys(environment.etcd).length > 0,
  };
  const dependsOn = [UNIT_NAMES.operator, UNIT_NAMES.etcdOperator];
  builder.add(
    { name: UNIT_NAMES.admission, path: 'admissionPolicy', dependsOn },
    (chart) => new GenerationPolicy(chart, 'Generations', props),
  );
}
