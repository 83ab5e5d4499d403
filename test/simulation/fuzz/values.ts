import assert from 'node:assert/strict';
import { readSizeName } from '../../../shared/catalog/size-name.js';
import { compareImages, lineageOf, releaseOf } from '../../../shared/model/image-names.js';
import { parseDuration } from '../../../shared/model/parse/disruption.js';
import { parseGoDuration } from '../../../shared/model/parse/go-duration.js';
import { parseQuantity } from '../../../shared/model/parse/quantity.js';
import { formatResources } from '../../../shared/model/resources.js';
import { mutatedText } from './mutate.js';
import { assertSound, target } from './target.js';

const IMAGE = 'AKSUbuntu-2204gen2containerd-202602.13.5';

export const VALUE_TARGETS = [
  target(
    'a quantity is whole, can be summed, and reads back as it is written',
    200,
    mutatedText('500m', '1.5Gi', '129e6', '12E', '+.5', '1e-3', '1'),
    (text) => {
      const memory = parseQuantity(text);
      if (!memory) return assertSound(memory);
      assert.ok(Number.isInteger(memory));
      assertSound(memory * 1e9);
      assert.equal(parseQuantity(formatResources({ memory }).memory), memory);
    },
  ),
  target('a duration leads to a date', 200, mutatedText('1h30m', '45s', '720h', '1.5h', '7d', '100ms'), (text) => {
    for (const ms of [parseDuration(text), parseGoDuration(text, { days: true })]) {
      assertSound([ms, new Date(Date.UTC(2026, 0) + (ms ?? 0)).getTime()]);
    }
  }),
  target(
    'any size name has a version and a series',
    100,
    mutatedText('Standard_NC4as_T4_v3', 'Standard_E8-2s_v5', 'Standard_DS2_v2_Promo', 'Standard_F8'),
    (text) => {
      const { version, series, family } = readSizeName(text);
      assert.match(version, /^\d+$/);
      assert.ok(series.startsWith(family));
    },
  ),
  target('any image name can be split and ordered', 100, mutatedText(IMAGE, 'AKSUbuntu-1804-2023.01.19'), (text) => {
    assert.ok(text.startsWith(lineageOf(text)) && text.endsWith(releaseOf(text)));
    assert.ok(compareImages(text, text) === 0);
    assert.ok(Math.sign(compareImages(text, IMAGE)) === -Math.sign(compareImages(IMAGE, text)));
  }),
];
