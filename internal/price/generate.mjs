// Writes list.json, and the library's own answers that the tests compare with. Run it with `make prices`.
import { writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { resolve } from 'node:path'

const [folder, publishTimes] = process.argv.slice(2)
const source = '@pydantic/genai-prices'
const require = createRequire(resolve(folder) + '/')
const { calcPrice, findProvider } = require(source)
const { version } = require(resolve(folder, 'node_modules', source, 'package.json'))

// The models that Codex can drive. Open-weight ones are left out: their price depends on who runs them.
const providers = { openai: /^(gpt-4\.1|gpt-[5-9]|o[3-9]|codex)/, aws: /openai\./ }
const unwanted = /oss|image|audio|realtime|research/
const anyDate = 'YYYY-MM-DD'
const longAgo = '2000-01-01'

// Only whole names are kept, so that a new model never gets the price of one whose name it starts with.
function names(match) {
  if (match.or) return match.or.flatMap(names)
  const name = match.equals ?? match.contains ?? match.starts_with ??
    match.regex.replace('\\d{4}-\\d{2}-\\d{2}', anyDate).replace(/^\^|\$$|\\/g, '')
  if (!/^[\w.:-]+$/.test(name)) throw new Error(`cannot make a name of ${JSON.stringify(match)}`)
  return [name.replace(/-$/, '-' + anyDate)]
}

function ask(providerId, name, day, tier, usage = {}) {
  return calcPrice(usage, name.replace(anyDate, '2026-01-02'),
    { providerId, timestamp: new Date(day), priceContext: tier ? { service_tier: tier } : {} })
}

function card(prices) {
  const figures = { input: prices.input_mtok, cached_input: prices.cache_read_mtok, cache_write: prices.cache_write_mtok, output: prices.output_mtok }
  const rates = pick => Object.fromEntries(Object.entries(figures).map(([key, figure]) => [key, figure?.tiers ? pick(figure) : figure]))
  const [above, ...more] = new Set(Object.values(figures).flatMap(figure => figure?.tiers?.map(tier => tier.start) ?? []))
  if (more.length) throw new Error(`more than one long-context rate in ${JSON.stringify(prices)}`)
  return { ...rates(figure => figure.base), long_context: above && { above, ...rates(figure => figure.tiers[0]?.price ?? figure.base) } }
}

const models = [], answers = []
for (const [providerId, wanted] of Object.entries(providers)) {
  for (const model of findProvider({ providerId }).models.filter(m => wanted.test(m.id) && !unwanted.test(m.id))) {
    const known = [...new Set(names(model.match))].filter(name => wanted.test(name) && ask(providerId, name, longAgo).model.id === model.id)
    const variants = (model.price_variants ?? []).filter(v => v.when.service_tier && v.when.service_tier !== 'default')
    const start = dated => dated.constraint ? dated.constraint.start_date.slice(0, 10) : longAgo
    const periods = [...new Set([longAgo, ...[model.prices, variants].flat().map(start)])].sort().map(from => {
      const tiers = variants.filter(v => start(v) <= from).map(v => v.when.service_tier)
      for (const tier of ['', ...tiers]) {
        for (const input of [9000, 300000]) {
          const usage = { input_tokens: input, cache_read_tokens: 4000, cache_write_tokens: 3000, output_tokens: 700 }
          answers.push([known[0], tier, from, ...Object.values(usage), +ask(providerId, known[0], from, tier, usage).total_price.toFixed(9)])
        }
      }
      const at = tier => card(ask(providerId, known[0], from, tier).model_price)
      return { from: from + 'T00:00:00Z', ...at(), tiers: tiers.length ? Object.fromEntries(tiers.map(tier => [tier, at(tier)])) : undefined }
    })
    models.push({ names: known, periods })
  }
}

const write = (name, text) => writeFileSync(new URL(name, import.meta.url), text + '\n')
const date = JSON.parse(publishTimes)[version].slice(0, 10)
write('list.json', `{"format": 1, "source": "genai-prices ${version}", "date": "${date}", "models": [\n${models.map(m => JSON.stringify(m)).join(',\n')}\n]}`)
write('testdata/answers.csv', ['model,tier,day,input,cached,cache_write,output,usd', ...answers].join('\n'))
