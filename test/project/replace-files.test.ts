import { decode } from '../../project/files/decode';
import { asJson } from '../../project/files/replace-files';

test('JSON that Keelson saves can be read again, whatever text a server put in it', () => {
  const value = { name: 'caf\uFFFD \0' };
  expect(JSON.parse(decode(Buffer.from(asJson(value))))).toEqual(value);
});
