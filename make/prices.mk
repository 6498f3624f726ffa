.PHONY: prices

# Needs Node. Rewrites the built-in price list from the latest @pydantic/genai-prices.
prices:
	npm install --silent --no-save --ignore-scripts --prefix .build/prices @pydantic/genai-prices@latest
	node internal/price/generate.mjs .build/prices "$$(npm view @pydantic/genai-prices time --json)"
