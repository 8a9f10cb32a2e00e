import { describeKills } from '../../support/sweeps/kills';
import { ENGINE } from './scenarios';

jest.mock('../../../project/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

describeKills(ENGINE);
