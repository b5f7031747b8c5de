units="@UNITS@"
installable_units="@INSTALLABLE@"
drop_ins=/etc/systemd/system
# Settings that are older than the package wait here while dpkg installs its own.
own_settings=/etc/dcmd.yaml.before-package

has_systemd() {
    [ -d /run/systemd/system ]
}

# No service starts meanwhile, even after a power cut: it would edit by the default settings.
set_settings_aside() {
    for unit in dcmd dcmd-review; do
        mkdir -p $drop_ins/$unit.service.d
        printf '[Unit]\nConditionPathExists=!%s\n' $own_settings \
            >$drop_ins/$unit.service.d/installing.conf
    done
    sync
    mv --no-clobber /etc/dcmd.yaml $own_settings
}

put_settings_back() {
    if [ -e $own_settings ] || [ -L $own_settings ]; then
        [ ! -e /etc/dcmd.yaml ] || cp /etc/dcmd.yaml /etc/dcmd.yaml.dpkg-dist
        mv $own_settings /etc/dcmd.yaml
        sync
    fi
    remove_drop_ins installing.conf
}

remove_drop_ins() {
    for file in "$drop_ins"/dcmd*.service.d/"$1"; do
        if [ -e "$file" ]; then
            rm "$file"
            rmdir --ignore-fail-on-non-empty "${file%/*}"
        fi
    done
}
