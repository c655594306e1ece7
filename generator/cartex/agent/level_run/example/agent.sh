#!/bin/sh
# A scripted stand-in for an agent. It reads a task on standard input, and prints its answer.
# It can multiply, and it can look up a price if it has the skill. It can't work back from a budget.

cents_for() {
    sed -n "s/^$1 //p" "$CARTEX_CARTRIDGE/skills/parcels/tariff.txt"
}

read -r kind _ _ _ number _ _ last _
case $kind in
Weight) echo $((number * last)) ;;
Price) test -d "$CARTEX_CARTRIDGE/skills/parcels" &&
    echo $(($(cents_for handling) + number * $(cents_for "${last%\?}"))) ;;
*) false ;;
esac || echo "I don't know."
