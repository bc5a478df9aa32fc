# HarperValleyBank (Wu, Nafziger, Scodary and Maas, 2020), CC BY 4.0.
corpus:
  kind: harper_valley
  source: $HARPER_VALLEY
  download: https://github.com/cricketclub/gridspace-stanford-harper-valley/archive/0eaa8c597629d73ef0acdfbe94fccbce43152954.tar.gz

turns:
  min_words: 1  # its segments are short pieces of a turn, and "savings" is a whole answer
  reply_roles: [agent]
