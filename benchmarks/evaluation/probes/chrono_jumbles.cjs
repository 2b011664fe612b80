// Prints digests of the results for jumbles of the words that each language's parsers branch on.
const { createHash } = require("node:crypto");
const { resolve } = require("node:path");
const { Script } = require("node:vm");

const chrono = require(resolve("src/index.ts"));
const TIMES = "0,1,11,12,13,24,25,1:30,12:00,11:59:60,9:61,1:2,1130,2.05,23:15:30.5,am,pm,-,3/4,31/12/99,2/30,13/13/2020,EST,ET,CET,get,+09:00";
const CHINESE = "今,明,前,大前,後,大後,后,大后,聽,昨,尋,琴,日,天,早,朝,晚,上午,朝早,早上,下午,晏晝,晚上,夜,中午,凌晨,三點,3点,12時,13:30,25点,十一点,半,正,61分,5分5秒,AM,PM,到,到,而家,现在,上,下,這,这,個,星期三,周日,禮拜一,幾,几,3,秒,分鐘,分钟,小時,小时,月,年,星期,之內,内";
const WORDS = [
  [chrono.en.casual, `${TIMES},at,from,to,in the morning,in the afternoon,at night,o'clock,tonight,tomorrow,last,this,next,Sunday,Friday,Saturday,Feb 29,March,Dec 31 2023,in 2 days,3 hours ago,2020`],
  [chrono.de.casual, `${TIMES},jetzt,heute,morgen,übermorgen,gestern,vorgestern,letzte Nacht,Abend,um,Uhr,8h10,13h,morgens,vormittags,nachmittags,abends,nachts,bis,in,ein,einem,einer,einigen,wenigen,halben,paar,mehreren,Stunden,Tagen`],
  [chrono.fr.casual, `${TIMES},à,de,8h,12h,13h05,8h61,25h,8h10m00s,8:10:61,demain,lundi`],
  [chrono.nl.casual, `${TIMES},deze,ochtend,middag,namiddag,avond,middernacht,'s ochtends,'s middags,'s avonds,'s namiddags,om,morgen`],
  [chrono.ru.casual, `${TIMES},в,с,до,утра,вечера,после полудня,сейчас,утром,вечером,прошлой ночью,прошлым вечером,следующей ночью,сегодня ночью,полдень,полночь,прошлый,прошлую,следующий,следующую,этот,эту,среду,на прошлой неделе,на этой неделе`],
  [chrono.uk.casual, `${TIMES},о,у,в,на,з,до,ранку,вечора,по обіді,після обіду,зараз,вранці,ввечері,минулої ночі,минулого вечора,наступної ночі,цієї ночі,опівдні,опівночі,минулий,наступного,цей,середу,на минулому,на цьому,в наступному,в цьому,тижні,місяці,році`],
  [chrono.zh.hans.casual, CHINESE, ""],
  [chrono.zh.hant.casual, CHINESE, ""],
];
const days = ["2024-01-31T12:30:15", "2024-03-10T00:30", "2023-12-30T01:10", "2024-11-01T23:30"].map((day) => new Date(day));

let seed = 1;
const pick = (choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
const described = (part) => part && [Object.entries(part.knownValues).sort(), Object.entries(part.impliedValues).sort()];

// The starting commit never returns from a few of these texts.
const script = new Script("work()");
function withinSeconds(work) {
  globalThis.work = work;
  return script.runInThisContext({ timeout: 5000 });
}

for (const [number, [parser, listed, between = " "]] of WORDS.entries()) {
  const words = listed.split(",");
  for (let block = 0; block < 20; block++) {
    const digest = createHash("sha256");
    for (let turn = 0; turn < (between ? 400 : 2000); turn++) {
      const text = Array.from({ length: pick([1, 2, 3, 4, 5, 6, 7]) }, () => pick(words)).join(between);
      const [day, forwardDate] = [pick(days), pick([false, true])];
      try {
        const found = withinSeconds(() => parser.parse(text, day, { forwardDate }));
        digest.update(JSON.stringify(found.map((one) => [one.index, one.text, described(one.start), described(one.end)])));
      } catch {
        digest.update("throws");
      }
    }
    console.log(number, block, digest.digest("hex").slice(0, 12));
  }
}
// A range of Chinese times takes more words than chance puts in order.
const starts = ["", "明晚", "昨早", "大前天下午", "後日凌晨", "后天中午", "今天", "上午", "晚上", "凌晨", "聽朝", "前天早上"];
const times = starts.flatMap((start) => ["3点半", "3點半", "12:05:09", "13:00AM", "12:00PM", "11:61", "24:00", "9:00am"].map((time) => start + time));
for (const from of times) {
  const texts = times.map((to) => `${from}到${to}`);
  const found = texts.flatMap((text) => [chrono.zh.hans, chrono.zh.hant].flatMap(({ casual }) => casual.parse(text, pick(days))));
  const shown = JSON.stringify(found.map((one) => [one.text, described(one.start), described(one.end)]));
  console.log(from, createHash("sha256").update(shown).digest("hex").slice(0, 12));
}
