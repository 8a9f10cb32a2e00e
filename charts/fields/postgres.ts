import * as z from 'zod';
import { RULES } from '../../core/value-rules';
import { inForm, mapKey, matching, refuse, scalar } from './fields';

const VERSION = 'use a version such as "17.10" or 17';

export const postgres = z
  .union([z.string(), z.number()], { error: VERSION })
  .transform((given, context) => {
    if (typeof given === 'number' && !Number.isInteger(given)) {
      const fault =
        'is a number, so 17.10 and 17.1 cannot be told apart; put the version in quotes';
      return refuse(context, given, fault);
    }
    const version = String(given).trim();
    if (!/^[1-9]\d(\.\d{1,2})?$/.test(version))
      return refuse(context, given, `is not a version; ${VERSION}`);
    if (parseInt(version) < RULES.postgresMajor.least)
      return refuse(context, given, `is too old; use ${RULES.postgresMajor.least} or later`);
    return version;
  });

export const parameters = z.record(mapKey(inForm(RULES.parameterName)), scalar);

export const backupId = matching(
  /^\d{8}T\d{6}$/,
  'use the id of a backup, as the command "backups" lists it, such as "20261224T030000"',
);
