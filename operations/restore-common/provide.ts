import { waveOf } from '../../charts/units/waves';
import type { JournalledRun, JournalledStep } from '../journal/journalled-run';
import { provideSecretsOf } from '../secrets/kept';
import { createMissing } from './marked-objects';

/** Under GitOps, admission may have held back the whole unit, and with it the store and account. */
export const provide: JournalledStep<JournalledRun, 'provide'> = {
  name: 'provide',
  says: 'creating any missing Secrets and supporting objects',
  async act(run) {
    const { objects } = run.database;
    const supporting = objects.filter((object) => waveOf(object) === 'settings');
    await createMissing(run, run.record.table ? [] : supporting);
    await provideSecretsOf(run.session, run.database);
  },
};
