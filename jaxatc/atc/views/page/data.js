// The flown episodes, as `page_data.py` writes them, and how far they reach.

export const data = JSON.parse(document.getElementById("data").textContent);

/** The least and greatest value of a column, over some flights. */
export function extent(flights, column) {
  let [low, high] = [Infinity, -Infinity];
  for (const flight of flights) {
    for (const value of flight[column]) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

export const allFlights = data.episodes.flatMap((episode) => episode.flights);
export const [firstS, lastS] = extent(allFlights, "time_s");
