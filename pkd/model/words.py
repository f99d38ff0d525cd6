"""The words that id tokens are drawn from."""

_ADJECTIVES = """
able agile airy alert amber ample apt arctic ashen astute azure balmy blithe blue bold bonny brave breezy
bright brisk broad bronze busy calm candid chief civil clean clear clever cloudy coastal cobalt cool copper
coral cosmic cosy crisp curly dapper daring dawn deep deft dewy direct dry dusky eager early earnest easy
elder epic equal even exact fair fancy fast fine firm fleet fluent fond frank free fresh frosty frugal full
gentle giant glad glossy golden good grand grassy great green handy happy hardy hazel hazy hearty hidden
high honest humble icy ideal indigo inner ivory jade jolly just keen kind large leafy level light lilac
limber little lively local lofty long loyal lucid lucky lunar lush major mellow merry mighty mild minty
misty modern modest mossy narrow native neat new nimble noble north oaken olive open outer pale patient
plain plucky plush polar polite prime prompt proud pure quick quiet rainy rapid rare ready regal rich robust
rocky rosy round royal ruby rustic safe sage sandy serene sharp sheer shiny silent silky silver simple sleek
slim smart smooth snowy snug soft solar solid sound south spare spry stable starry steady steep still stout
strong sturdy subtle sunny sure sweet swift tall tawny teal tender tidal tidy tiny tough trim true trusty
upbeat urban valid vast velvet violet vital vivid warm wavy whole wide wild windy wise witty woven young
zesty
"""
_NOUNS = """
acorn alder anchor anvil apple arch arrow ash aspen atlas badger bamboo barley basin bay beach beacon bear
beaver bee beech bell berry birch bison bloom bluff boat breeze bridge brook bud cabin cairn camel canal
canoe canyon cape cedar cherry cliff cloud clover coast comet compass condor cove crane creek crest crow cub
daisy dale deer delta dingo dove dune eagle echo eel egret elk elm ember falcon fawn fern ferry field fig
finch fir fjord flame flint flute forest forge fox frog garden gate gecko glade glen goat goose grain grove
gull harbor hare harp haven hawk heath hedge heron hill holly horse ibis inlet iris island ivy jay kayak
kelp kettle kite koala lagoon lake lamp lantern larch lark laurel leaf ledge lemon lemur lily lime lion
llama lotus lynx mango maple marsh meadow melon mesa mill mole moon moose moth newt oak oasis ocean orbit
orca orchid osprey otter owl palm panda path peach peak pear pearl pebble pier pine plover plum pond pony
poppy prairie puffin puma quail quartz quill rabbit raft raven reed reef ridge river robin rook rowan sail
salmon seal seed shell shore sky slope spark sparrow spring spruce star stone stork stream summit swan
thicket thrush tide tiger topaz tower trail trout tulip tundra turtle vale valley vine walnut walrus wave
whale wheat willow wolf wren yak yew zebra
"""

ADJECTIVES = _ADJECTIVES.split()
NOUNS = _NOUNS.split()
